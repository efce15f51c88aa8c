/** Keeps the values that were used last, up to a number of them and up to a total weight. */
export class Recent<Value> {
  private readonly values = new Map<string, Value>();

  constructor(
    private readonly most: number,
    private readonly mostWeight = Infinity,
    private readonly weigh: (value: Value) => number = () => 0,
  ) {}

  get(key: string): Value | undefined {
    const value = this.values.get(key);
    if (value !== undefined && this.values.delete(key)) this.values.set(key, value);
    return value;
  }

  /** The newest value stays, whatever it weighs. */
  keep(key: string, value: Value): void {
    this.values.delete(key);
    this.values.set(key, value);
    let weight = 0;
    if (this.mostWeight < Infinity)
      for (const each of this.values.values()) weight += this.weigh(each);
    for (const [oldest, each] of this.values) {
      if (oldest === key || (this.values.size <= this.most && weight <= this.mostWeight)) return;
      this.values.delete(oldest);
      weight -= this.weigh(each);
    }
  }
}
