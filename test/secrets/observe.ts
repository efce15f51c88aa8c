import { inspect } from 'node:util';
import { instanceToPlain } from 'class-transformer';
import pino from 'pino';
import { FlowExecutor, JsonLogFormatter, LoggingAdapter } from '../../libs/runtime/src/index.js';
import { CompositeFlowEngineEventListener } from '../../libs/runtime/src/index.js';
import { DefaultModuleResolver, DefaultStepInvoker } from '../../libs/runtime/src/index.js';

export const walked = (value) => inspect(instanceToPlain(value), { depth: null });

/** Runs a flow, and gives the text of every way in which it can be shown. */
export async function observe(flow, input, operations, options = {}, others = []) {
  const events = [];
  const lines = [];
  const logger = pino({ level: 'trace' }, { write: (line) => lines.push(line) });
  const executor = new FlowExecutor({
    flows: [{ name: 'f', ...flow }, ...others],
    invoker: new DefaultStepInvoker(new DefaultModuleResolver({ m: operations })),
    listener: new CompositeFlowEngineEventListener([
      { onEvent: (event) => events.push(event) },
      new LoggingAdapter({ logger, level: 'trace' }),
      new LoggingAdapter({ logger, level: 'trace', formatter: new JsonLogFormatter() }),
    ]),
    ...options,
  });
  let error;
  const result = await executor.execute('f', input).catch((thrown) => (error = thrown).result);
  if (error) logger.error(error);
  const { entries } = result.trace;
  const errors = [error, error?.cause, error?.cause.cause, ...entries.map((each) => each.error)];
  const text = [result, result.trace, ...entries, ...events, ...errors]
    .flatMap((each) => [
      JSON.stringify(each),
      inspect(each, { depth: null }),
      each?.stack,
      walked(each),
    ])
    .concat(lines)
    .join('\n');
  return { result, error, events, text, shown: JSON.parse(JSON.stringify(result)) };
}
