import { toMermaid } from '../../../../libs/analysis/src/internal.js';
import { compile } from '../../../../libs/core/src/internal.js';
import { readFlowFile } from '../flow-files.js';
import type { CommandResult } from '../terminal.js';

export function graph(file: string): CommandResult {
  const flow = compile(readFlowFile(file));
  const mermaid = toMermaid(flow);
  return { exitCode: 0, json: { flowName: flow.name, mermaid }, text: mermaid };
}
