import type { Diagnostic } from '../../../libs/core/src/index.js';
import { formatDiagnostic } from '../../../libs/core/src/internal.js';

// Control characters start escape sequences, and the others reorder or break a line.
const UNSAFE = /[\p{Cc}\p{Bidi_Control}\p{Zl}\p{Zp}]/gu;

const escaped = (character: string) =>
  `\\u${character.charCodeAt(0).toString(16).padStart(4, '0')}`;

/** Text from a flow, a run or an argument, fit for one line of a terminal. */
export const safe = (text: string): string => text.replaceAll(UNSAFE, escaped);

const safeLines = (text: string): string => text.split('\n').map(safe).join('\n');

export const plural = (count: number, noun: string): string =>
  `${count} ${noun}${count === 1 ? '' : 's'}`;

export function showDiagnostic(diagnostic: Diagnostic): string {
  const { message, suggestion, file, sourceLine } = diagnostic;
  return formatDiagnostic({
    ...diagnostic,
    message: safe(message),
    suggestion: suggestion && safe(suggestion),
    file: file && safe(file),
    // One character for one, so that the caret stays under its column.
    sourceLine: sourceLine?.replaceAll('\t', ' ').replaceAll(UNSAFE, '\uFFFD'),
  });
}

/** What a command has to say, for a person and for a program. */
export interface Outcome {
  readonly exitCode: 0 | 1 | 2;
  readonly json: unknown;
  /** For stdout. */
  readonly text?: string;
  /** For stderr. */
  readonly remarks?: string;
}

const writeOut = process.stdout.write.bind(process.stdout);

/** Sends whatever the app prints to stderr, so that stdout holds only the answer. */
export function reserveStdout(): void {
  process.stdout.write = process.stderr.write.bind(process.stderr);
}

export function remark(text: string): void {
  process.stderr.write(`${safeLines(text)}\n`);
}

/** Resolves once all is written: a pipe would lose the rest at exit. */
export async function print(outcome: Outcome, asJson: boolean): Promise<void> {
  const text = asJson ? JSON.stringify(outcome.json, undefined, 2) : outcome.text;
  if (outcome.remarks && !asJson) remark(outcome.remarks);
  await new Promise((done) => process.stderr.write('', done));
  if (text) await new Promise((done) => writeOut(`${safeLines(text)}\n`, done));
}
