/** A mistake that the person who starts the shop can put right. It is shown without a stack. */
export class StartupError extends Error {}

/** Read once from the environment. The class is also the injection token. */
export class ShopSettings {
  readonly port: number;
  readonly dataFolder: string;
  /** The share of charges whose first answer the simulated provider loses. */
  readonly failureRate: number;

  constructor(env: Record<string, string | undefined>) {
    this.port = Number(env.PORT || 3000);
    this.dataFolder = env.SHOP_DATA || '.data';
    this.failureRate = Number(env.SHOP_FAILURE_RATE || 0.2);

    if (!Number.isInteger(this.port) || this.port < 0 || this.port > 65_535) {
      throw invalid('PORT', env.PORT, 'a whole number from 0 to 65535');
    }
    if (!(this.failureRate >= 0 && this.failureRate <= 1)) {
      throw invalid('SHOP_FAILURE_RATE', env.SHOP_FAILURE_RATE, 'a number from 0 to 1');
    }
  }
}

function invalid(name: string, found: string | undefined, accepted: string): StartupError {
  return new StartupError(`${name} is ${JSON.stringify(found)}, but must be ${accepted}.`);
}
