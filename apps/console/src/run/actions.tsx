import { useQueryClient } from '@tanstack/react-query';
import { Ban, RotateCw, Send, Undo2 } from 'lucide-react';
import { useState } from 'react';
import { apiUrl, post } from '../api/client.js';
import { useReadOnly } from '../api/queries.js';
import type { RunDetail } from '../api/types.js';
import { Confirm } from '../ui/confirm.js';
import { SignalDialog } from './signal-dialog.js';

const COMMANDS = {
  cancel: {
    route: 'cancel',
    label: 'Cancel run',
    title: 'Cancel this run?',
    Icon: Ban,
    effect:
      'No further step starts, and calls that have a compensation are undone, back to any point of no return. A cancelled run cannot be continued.',
  },
  retryCompensation: {
    route: 'retry-compensation',
    label: 'Retry compensation',
    title: 'Retry the failed compensations?',
    Icon: Undo2,
    effect: 'Only the compensations that failed are tried again.',
  },
  retry: {
    route: 'retry',
    label: 'Retry',
    title: 'Retry this run?',
    Icon: RotateCw,
    effect:
      'It continues where it stopped. Steps that succeeded do not run again; the unfinished ones get fresh attempts.',
  },
} as const;
type Command = keyof typeof COMMANDS;

export function Actions({ run }: { run: RunDetail }) {
  const queries = useQueryClient();
  const [openDialog, setOpenDialog] = useState<Command | 'signal'>();
  if (useReadOnly() !== false) return null;

  const close = () => setOpenDialog(undefined);
  // Also after a rejected request, which usually means that the run's status has changed.
  const refresh = () => void queries.invalidateQueries({ queryKey: ['run', run.runId] });
  const command = openDialog && openDialog !== 'signal' && COMMANDS[openDialog];
  const awaitsSignal = run.waitingFor.some(({ signal }) => signal !== undefined);
  return (
    <>
      {(Object.keys(COMMANDS) as Command[]).map((name) => {
        const { label, Icon } = COMMANDS[name];
        return (
          run.can[name] && (
            <button
              key={name}
              className={name === 'cancel' ? 'button' : 'button primary'}
              onClick={() => setOpenDialog(name)}
            >
              <Icon /> {label}
            </button>
          )
        );
      })}
      {run.can.signal && (
        <button
          className={awaitsSignal ? 'button primary' : 'button'}
          onClick={() => setOpenDialog('signal')}
        >
          <Send /> Send signal
        </button>
      )}
      {openDialog === 'signal' && <SignalDialog run={run} onSent={refresh} onClose={close} />}
      {command && (
        <Confirm
          title={command.title}
          label={command.label}
          danger={openDialog === 'cancel'}
          action={() => post(apiUrl(['runs', run.runId, command.route])).finally(refresh)}
          onClose={close}
        >
          <p>
            <code>{run.runId}</code> of the flow <code>{run.flowName}</code>
          </p>
          <p className="muted">{command.effect}</p>
        </Confirm>
      )}
    </>
  );
}
