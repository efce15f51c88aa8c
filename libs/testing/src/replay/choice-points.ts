/** For each choice point that departs from its likeliest option, the index of the one to take. */
export type Choices = ReadonlyMap<string, number>;

/**
 * What a recording leaves open: what a masked condition was, and, where it has no order, which of
 * two steps ended first within a millisecond or when a cancellation came. One pass of a replay
 * makes these choices and notes them, so that the next can try others.
 */
export class ChoicePoints {
  private readonly reached: { name: string; options: number }[] = [];
  private readonly counts = new Map<string, number>();
  private reachedBeforeDiverging: number | undefined;

  constructor(private readonly choices: Choices) {}

  /** `options` come likeliest first. */
  pick<Option>(topic: string, options: readonly Option[]): Option {
    if (options.length === 1) return options[0]!;
    const count = (this.counts.get(topic) ?? 0) + 1;
    this.counts.set(topic, count);
    const name = `${count} ${topic}`;
    this.reached.push({ name, options: options.length });
    const index = this.choices.get(name) ?? 0;
    return options[index < options.length ? index : 0]!;
  }

  /** The run has left the recording, for which the latest choice is the first suspect. */
  diverged(): void {
    this.reachedBeforeDiverging ??= this.reached.length;
  }

  /** The choices with one of them changed, most promising first. */
  *variations(): Generator<Choices, void> {
    const before = this.reached.slice(0, this.reachedBeforeDiverging);
    const after = this.reached.slice(before.length);
    for (const { name, options } of [...before.reverse(), ...after]) {
      const taken = this.choices.get(name) ?? 0;
      for (let index = 0; index < options; index++) {
        if (index !== taken) yield new Map(this.choices).set(name, index);
      }
    }
  }
}
