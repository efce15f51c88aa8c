/** An arrow whose start is known. It is drawn once the node that it leads to is. */
export interface Exit {
  /** The id of a node or of a subgraph. */
  readonly from: string;
  readonly label?: string;
  /** It is off the flow's ordinary way, as after an error. */
  readonly dotted?: boolean;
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

/** The brackets that give a Mermaid node its outline. */
const OUTLINES = {
  terminal: ['([', '])'],
  call: ['[', ']'],
  sleep: ['(', ')'],
  wait: ['[/', '/]'],
  set: ['[\\', '\\]'],
  subFlow: ['[[', ']]'],
  decision: ['{', '}'],
  control: ['{{', '}}'],
} as const;
export type Outline = keyof typeof OUTLINES;

/** A part of the chart that has been drawn, and the arrows that leave it. */
export interface Part {
  readonly id: string;
  readonly exits: Exit[];
}

/** Writes Mermaid's syntax. All text that it is given stays text. */
export class Chart {
  private readonly nodes: string[] = [];
  private readonly arrows: string[] = [];
  private count = 0;
  private indent = '  ';

  /** Draws a node and the arrows that lead to it, and gives its id. */
  node(outline: Outline, lines: string[], exits: readonly Exit[]): string {
    const [open, close] = OUTLINES[outline];
    const id = `n${this.count++}`;
    this.nodes.push(`${this.indent}${id}${open}${quote(...lines)}${close}`);
    this.link(exits, id);
    return id;
  }

  link(exits: readonly Exit[], to: string): void {
    for (const { from, label, dotted } of exits) {
      const text = label === undefined ? '' : `|${quote(label)}|`;
      this.arrows.push(`  ${from} ${dotted ? '-.->' : '-->'}${text} ${to}`);
    }
  }

  subgraph(title: string, drawInside: () => Exit[]): Part {
    const [id, outer] = [`b${this.count++}`, this.indent];
    this.nodes.push(`${outer}subgraph ${id} [${quote(title)}]`);
    this.indent += '  ';
    const exits = drawInside();
    this.indent = outer;
    this.nodes.push(`${outer}end`);
    return { id, exits };
  }

  toString(): string {
    return ['flowchart TD', ...this.nodes, ...this.arrows].join('\n');
  }
}
