import type { FlowDefinition, StepDefinition } from '../../../core/src/index.js';
import { childLists, isLeaf } from '../../../core/src/internal.js';

/** An arrow that has left a node and waits for the next one. */
interface Exit {
  readonly from: string;
  readonly label?: string;
}

const MAX_CHARACTERS = 120;

/** All but plain words become entities, so no name is read as Mermaid, Markdown or HTML. */
function escape(text: string): string {
  const characters = Array.from(text.replaceAll(/[\p{C}\p{Zl}\p{Zp}]/gu, '\uFFFD'));
  const cut = characters.length > MAX_CHARACTERS ? '…' : '';
  return (
    (characters.slice(0, MAX_CHARACTERS).join('') + cut)
      // Mermaid finds "direction TB" even inside quotes, and uses "ﬂ" for its own escapes.
      .replaceAll(/[^\p{L}\p{N} .,…-]|ﬂ|(?<=direction) /gu, (each) => `#${each.codePointAt(0)};`)
  );
}

const quote = (...lines: string[]): string =>
  `"${lines.map((line) => (line.trim() === '' ? '#34;#34;' : escape(line))).join('<br/>')}"`;

const written = (value: unknown): string =>
  typeof value === 'string' ? value : JSON.stringify(value);

class Chart {
  readonly nodes: string[] = [];
  readonly arrows: string[] = [];
  private count = 0;
  private indent = '  ';

  constructor(private readonly flow: FlowDefinition) {}

  node([open, close]: readonly [string, string], lines: string[], exits: readonly Exit[]): string {
    const id = `n${this.count++}`;
    this.nodes.push(`${this.indent}${id}${open}${quote(...lines)}${close}`);
    this.link(exits, id);
    return id;
  }

  steps(steps: readonly StepDefinition[], exits: Exit[]): Exit[] {
    return steps.reduce((before, step) => this.step(step, before), exits);
  }

  private link(exits: readonly Exit[], to: string, arrow = '-->'): void {
    for (const { from, label } of exits) {
      this.arrows.push(`  ${from} ${arrow}${label === undefined ? '' : `|${quote(label)}|`} ${to}`);
    }
  }

  private step(step: StepDefinition, before: Exit[]): Exit[] {
    let exits = before;
    const skips: Exit[] = [];
    for (const key of ['when', 'unless'] as const) {
      if (step[key] === undefined) continue;
      const from = this.node(['{', '}'], [`${key} ${written(step[key])}`], exits);
      exits = [{ from, label: 'run' }];
      skips.push({ from, label: 'skip' });
    }
    const title = [step.name, ...this.notes(step)];
    const isBox = !isLeaf(step) && !('flow' in step);
    return [...(isBox ? this.box(step, title, exits) : this.single(step, exits)), ...skips];
  }

  private notes(step: StepDefinition): string[] {
    const action = (step.onError ?? (isLeaf(step) ? this.flow.onError : undefined))?.action;
    return [
      'retry' in step && step.retry && `up to ${step.retry.maxAttempts} attempts`,
      'timeoutMillis' in step && `timeout ${step.timeoutMillis} ms`,
      action && action !== 'STOP' && `on error ${action}`,
    ].filter((note) => typeof note === 'string');
  }

  private single(step: StepDefinition, exits: Exit[]): Exit[] {
    const draw = (shape: [string, string], what: string) => [
      { from: this.node(shape, [step.name, what, ...this.notes(step)], exits) },
    ];
    if ('flow' in step) return draw(['[[', ']]'], `flow ${step.flow}`);
    if ('waitFor' in step) return draw(['[/', '/]'], `wait for ${step.waitFor.signal}`);
    if ('sleep' in step) {
      const { millis, until } = step.sleep;
      return draw(['(', ')'], millis === undefined ? `sleep until ${until}` : `sleep ${millis} ms`);
    }
    if (!('module' in step)) return exits;
    const call = draw(['[', ']'], `${step.module}.${step.operation}`);
    if (step.compensate) {
      const { module, operation } = step.compensate;
      const undo = this.node(['[', ']'], [`${module}.${operation}`], []);
      this.link([{ ...call[0]!, label: 'undo' }], undo, '-.->');
    }
    return call;
  }

  private box(step: StepDefinition, title: string[], exits: Exit[]): Exit[] {
    const outer = this.indent;
    this.nodes.push(`${outer}subgraph b${this.count++} [${quote(title.join(', '))}]`);
    this.indent += '  ';
    const after = this.inside(step, exits);
    this.indent = outer;
    this.nodes.push(`${outer}end`);
    return after;
  }

  private inside(step: StepDefinition, exits: Exit[]): Exit[] {
    if ('parallel' in step) {
      const from = this.node(['{{', '}}'], ['all at once'], exits);
      const ends = step.parallel.flatMap((branch) => this.step(branch, [{ from }]));
      return [{ from: this.node(['{{', '}}'], ['all done'], ends) }];
    }
    if ('switch' in step) {
      const from = this.node(['{', '}'], [`switch ${step.switch.value}`], exits);
      return childLists(step).flatMap(([keys, steps]) =>
        this.steps(steps, [{ from, label: keys.length > 2 ? `case ${keys[2]}` : 'default' }]),
      );
    }
    if ('forEach' in step) {
      const { items, as = 'item', concurrency = 1, steps } = step.forEach;
      const pace = concurrency > 1 ? [`${concurrency} at a time`] : [];
      const from = this.node(['{{', '}}'], [`for each ${as} of ${written(items)}`, ...pace], exits);
      this.link(this.steps(steps, [{ from, label: 'next' }]), from);
      return [{ from, label: 'done' }];
    }
    if ('repeat' in step) {
      const { steps, maxIterations, while: condition } = step.repeat;
      const top = this.node(['{{', '}}'], [`repeat, at most ${maxIterations} times`], exits);
      const ends = this.steps(steps, [{ from: top }]);
      const from = this.node(['{', '}'], [`while ${condition}`], ends);
      this.link([{ from, label: 'again' }], top);
      return [{ from, label: 'done' }];
    }
    return 'steps' in step ? this.steps(step.steps, exits) : exits;
  }
}

/** A flow as a Mermaid flowchart. */
export function toMermaid(flow: FlowDefinition): string {
  const chart = new Chart(flow);
  const from = chart.node(['([', '])'], [flow.name], []);
  chart.node(['([', '])'], ['end'], chart.steps(flow.steps, [{ from }]));
  return ['flowchart TD', ...chart.nodes, ...chart.arrows].join('\n');
}
