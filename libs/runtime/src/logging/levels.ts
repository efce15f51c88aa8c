import type { FlowEvent, FlowEventType } from '../../../core/src/index.js';
import { describeValue, hasLostRace } from '../../../core/src/internal.js';

export type LogLevel = 'error' | 'warn' | 'info' | 'debug' | 'trace';

export const VERBOSITY: Readonly<Record<LogLevel, number>> = {
  error: 0,
  warn: 1,
  info: 2,
  debug: 3,
  trace: 4,
};

export function readLevel(level: unknown): LogLevel {
  if (level === 'log') return 'info';
  if (level === 'verbose') return 'trace';
  if (typeof level === 'string' && Object.hasOwn(VERBOSITY, level)) return level as LogLevel;
  throw new TypeError(
    'The option level must be error, warn, info (or log), debug or trace (or verbose), ' +
      `but is ${describeValue(level)}`,
  );
}

const DEFAULT_LEVELS: Readonly<Record<FlowEventType, LogLevel>> = {
  UnhandledError: 'error',
  BusinessError: 'warn',
  SystemError: 'warn',
  StepExecutionError: 'warn',
  RetryPolicyRetry: 'warn',
  OnErrorRetry: 'warn',
  FlowStart: 'info',
  FlowEnd: 'info',
  FlowSuspended: 'info',
  FlowResumed: 'info',
  StepEnd: 'info',
  StepSkipped: 'info',
  CompensationEnd: 'info',
  StepStart: 'debug',
  CompensationStart: 'debug',
  InvokeStart: 'debug',
  InvokeEnd: 'debug',
  InputEvaluationStart: 'trace',
  InputEvaluationEnd: 'trace',
  OutputEvaluationStart: 'trace',
  OutputEvaluationEnd: 'trace',
};

export function levelOf(event: FlowEvent): LogLevel {
  if (event.type === 'FlowEnd' && event.status === 'failed') return 'error';
  if (event.type === 'FlowEnd' && event.status === 'cancelled') return 'warn';
  if (event.type === 'FlowSuspended' && event.reason === 'parked') return 'error';
  if (event.type === 'CompensationEnd' && event.entry.error) return 'error';
  if ('error' in event && DEFAULT_LEVELS[event.type] === 'warn' && hasLostRace(event.error))
    return 'debug';
  return DEFAULT_LEVELS[event.type];
}
