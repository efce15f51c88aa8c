/** Question → the answer to give in place of the likeliest. */
export type Answers = ReadonlyMap<string, number>;

/**
 * What a recording leaves open: which of two steps ended first within a millisecond, when a
 * cancellation came, what a masked condition was. Each pass answers these and notes them, so that
 * the next can try other answers.
 */
export class Guesses {
  private readonly asked: { question: string; options: number }[] = [];
  private readonly counts = new Map<string, number>();
  private askedBeforeStraying: number | undefined;

  constructor(readonly answers: Answers) {}

  /** `options` come likeliest first. */
  pick<Option>(topic: string, options: readonly Option[]): Option {
    if (options.length === 1) return options[0]!;
    const count = (this.counts.get(topic) ?? 0) + 1;
    this.counts.set(topic, count);
    const question = `${count} ${topic}`;
    this.asked.push({ question, options: options.length });
    const answer = this.answers.get(question) ?? 0;
    return options[answer < options.length ? answer : 0]!;
  }

  /** The run has left the recording, for which the latest guess is the first suspect. */
  strayed(): void {
    this.askedBeforeStraying ??= this.asked.length;
  }

  /** The answers with one of them changed, most promising first. */
  *variations(): Generator<Answers, void> {
    const before = this.asked.slice(0, this.askedBeforeStraying);
    const after = this.asked.slice(before.length);
    for (const { question, options } of [...before.reverse(), ...after]) {
      const given = this.answers.get(question) ?? 0;
      for (let answer = 0; answer < options; answer++) {
        if (answer !== given) yield new Map(this.answers).set(question, answer);
      }
    }
  }
}
