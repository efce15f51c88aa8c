import type { CompiledFlow, NodeOf, StepNode } from '../../../core/src/internal.js';

/** An arrow whose start is known. It is drawn once the node that it leads to is. */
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

const asText = (value: unknown): string =>
  typeof value === 'string' ? value : JSON.stringify(value);

/** The brackets that give a Mermaid node its outline. */
const OUTLINES = {
  terminal: ['([', '])'],
  call: ['[', ']'],
  sleep: ['(', ')'],
  wait: ['[/', '/]'],
  subFlow: ['[[', ']]'],
  decision: ['{', '}'],
  control: ['{{', '}}'],
} as const;
type Outline = keyof typeof OUTLINES;

function errorNotes({ onError }: StepNode): string[] {
  return onError && onError.action !== 'STOP' ? [`on error ${onError.action}`] : [];
}

function attemptNotes({ retry, timeoutMillis }: NodeOf<'call' | 'waitFor'>): string[] {
  return [
    retry && `up to ${retry.maxAttempts} attempts`,
    timeoutMillis !== undefined && `timeout ${timeoutMillis} ms`,
  ].filter((note) => typeof note === 'string');
}

/** Each method that draws takes the arrows that lead to its part, and returns those that leave. */
class Chart {
  readonly nodes: string[] = [];
  readonly arrows: string[] = [];
  private count = 0;
  private indent = '  ';

  node(outline: Outline, lines: string[], exits: readonly Exit[]): string {
    const [open, close] = OUTLINES[outline];
    const id = `n${this.count++}`;
    this.nodes.push(`${this.indent}${id}${open}${quote(...lines)}${close}`);
    this.link(exits, id);
    return id;
  }

  steps(steps: readonly StepNode[], exits: Exit[]): Exit[] {
    return steps.reduce((before, step) => this.step(step, before), exits);
  }

  private link(exits: readonly Exit[], to: string, arrow = '-->'): void {
    for (const { from, label } of exits) {
      this.arrows.push(`  ${from} ${arrow}${label === undefined ? '' : `|${quote(label)}|`} ${to}`);
    }
  }

  private step(step: StepNode, before: Exit[]): Exit[] {
    let exits = before;
    const skips: Exit[] = [];
    for (const condition of [step.when, step.unless]) {
      if (!condition) continue;
      const from = this.node('decision', [`${condition.key} ${asText(condition.written)}`], exits);
      exits = [{ from, label: 'run' }];
      skips.push({ from, label: 'skip' });
    }
    return [...this.body(step, exits), ...skips];
  }

  private body(step: StepNode, exits: Exit[]): Exit[] {
    const single = (outline: Outline, ...lines: string[]) => [
      { from: this.node(outline, [step.name, ...lines, ...errorNotes(step)], exits) },
    ];
    switch (step.kind) {
      case 'call': {
        const call = single('call', `${step.module}.${step.operation}`, ...attemptNotes(step));
        if (step.compensate) {
          const { module, operation } = step.compensate;
          const undo = this.node('call', [`${module}.${operation}`], []);
          this.link([{ ...call[0]!, label: 'undo' }], undo, '-.->');
        }
        return call;
      }
      case 'sleep': {
        const { millis, until } = step;
        return single(
          'sleep',
          millis === undefined ? `sleep until ${until}` : `sleep ${millis} ms`,
        );
      }
      case 'waitFor':
        return single('wait', `wait for ${step.signal}`, ...attemptNotes(step));
      case 'subFlow':
        return single('subFlow', `flow ${step.flowName}`);
      case 'group':
        return this.subgraph(step, () => this.steps(step.steps, exits));
      case 'switch':
        return this.subgraph(step, () => this.switch(step, exits));
      case 'repeat':
        return this.subgraph(step, () => this.repeat(step, exits));
      case 'parallel':
        return this.subgraph(step, () => this.parallel(step, exits));
      case 'forEach':
        return this.subgraph(step, () => this.forEach(step, exits));
      default:
        return step satisfies never;
    }
  }

  private subgraph(step: StepNode, drawInside: () => Exit[]): Exit[] {
    const outer = this.indent;
    const title = [step.name, ...errorNotes(step)].join(', ');
    this.nodes.push(`${outer}subgraph b${this.count++} [${quote(title)}]`);
    this.indent += '  ';
    const exits = drawInside();
    this.indent = outer;
    this.nodes.push(`${outer}end`);
    return exits;
  }

  private switch(step: NodeOf<'switch'>, exits: Exit[]): Exit[] {
    const from = this.node('decision', [`switch ${asText(step.value.written)}`], exits);
    const ends = [...step.cases].flatMap(([key, steps]) =>
      this.steps(steps, [{ from, label: `case ${key}` }]),
    );
    if (step.default) ends.push(...this.steps(step.default, [{ from, label: 'default' }]));
    return ends;
  }

  private repeat(step: NodeOf<'repeat'>, exits: Exit[]): Exit[] {
    const top = this.node('control', [`repeat, at most ${step.maxIterations} times`], exits);
    const ends = this.steps(step.steps, [{ from: top }]);
    const from = this.node('decision', [`while ${asText(step.while.written)}`], ends);
    this.link([{ from, label: 'again' }], top);
    return [{ from, label: 'done' }];
  }

  private parallel({ branches }: NodeOf<'parallel'>, exits: Exit[]): Exit[] {
    const from = this.node('control', ['all at once'], exits);
    const ends = branches.flatMap((branch) => this.step(branch, [{ from }]));
    return [{ from: this.node('control', ['all done'], ends) }];
  }

  private forEach({ items, as, concurrency, steps }: NodeOf<'forEach'>, exits: Exit[]): Exit[] {
    const lines = [`for each ${as} of ${asText(items.written)}`];
    if (concurrency > 1) lines.push(`${concurrency} at a time`);
    const from = this.node('control', lines, exits);
    this.link(this.steps(steps, [{ from, label: 'next' }]), from);
    return [{ from, label: 'done' }];
  }
}

/** A flow as a Mermaid flowchart. */
export function toMermaid(flow: CompiledFlow): string {
  const chart = new Chart();
  const from = chart.node('terminal', [flow.name], []);
  chart.node('terminal', ['end'], chart.steps(flow.steps, [{ from }]));
  return ['flowchart TD', ...chart.nodes, ...chart.arrows].join('\n');
}
