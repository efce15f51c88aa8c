import { Activity, Trophy, Workflow } from 'lucide-react';
import { ContestPage } from './contests/contest-page.js';
import { ContestsPage } from './contests/contests-page.js';
import { ExecutionPage } from './contests/execution-page.js';
import { FlowPage } from './flows/flow-page.js';
import { FlowsPage } from './flows/flows-page.js';
import { RunPage } from './run/run-page.js';
import { RunsPage } from './runs/runs-page.js';
import type { Section } from './shell/shell.js';

/** Each entry is a link in the top bar, and the pages beneath it. */
export const SECTIONS: readonly Section[] = [
  {
    path: '/runs',
    label: 'Runs',
    Icon: Activity,
    routes: [
      { index: true, Component: RunsPage },
      { path: ':id', Component: RunPage },
    ],
  },
  {
    path: '/flows',
    label: 'Flows',
    Icon: Workflow,
    routes: [
      { index: true, Component: FlowsPage },
      { path: ':name', Component: FlowPage },
    ],
  },
  {
    path: '/contests',
    label: 'Contests',
    Icon: Trophy,
    needs: 'contests',
    routes: [
      { index: true, Component: ContestsPage },
      { path: ':name', Component: ContestPage },
      { path: ':name/executions/:id', Component: ExecutionPage },
    ],
  },
];
