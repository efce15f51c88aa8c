import { FlowVerifier, NestModuleResolver, Operation, StepModule } from 'bareflow';
import { FlowYamlParser } from 'bareflow/runtime';
import { z } from 'zod';
import { boot } from '../app.js';
import { check } from '../measure.js';
import type { Contender } from './index.js';

const STEPS = 20;
const COUNT = z.object({ n: z.number() });

@StepModule('typed')
class TypedSteps {
  @Operation({ input: COUNT, output: COUNT })
  async increment({ n }: { n: number }) {
    return { n: n + 1 };
  }
}

function flowText(name: string, lastOperation: string): string {
  const step = (_: unknown, at: number) => `
  - name: step${at}
    module: typed
    operation: ${at === STEPS - 1 ? lastOperation : 'increment'}
    input: { n: '\${key${at}}' }
    output: { key${at + 1}: '\${n}' }`;
  const steps = Array.from({ length: STEPS }, step).join('');
  return `name: ${name}\nsteps:${steps}\noutput: { n: '\${key${STEPS}}' }\n`;
}

export async function start({ flows }: { flows: number }): Promise<Contender> {
  const app = await boot([], { providers: [TypedSteps] });
  const moduleResolver = app.get(NestModuleResolver);
  const parser = new FlowYamlParser();
  // The very last step has a mistake, so a check that stops short gives a wrong result.
  const texts = Array.from({ length: flows }, (_, at) =>
    flowText(`flow${at}`, at === flows - 1 ? 'incremnet' : 'increment'),
  );
  return {
    async sample() {
      const began = performance.now();
      const definitions = texts.map((text, at) => parser.parse(text, `flow${at}.yaml`));
      const parsed = performance.now();
      const diagnostics = await new FlowVerifier({ flows: definitions, moduleResolver }).check();
      const checked = performance.now();
      const errors = diagnostics.filter(({ severity }) => severity === 'error');
      check(
        'the files with errors',
        errors.map(({ file }) => file).join(),
        `flow${flows - 1}.yaml`,
      );
      return { parseMillis: parsed - began, checkMillis: checked - parsed };
    },
    close: () => app.close(),
  };
}
