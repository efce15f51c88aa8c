import { installedVersion } from './installed-version.js';

/**
 * The oldest version of each optional peer that works, and what to install instead of an older one.
 * package.json accepts any version, because npm would otherwise refuse the whole package in an app
 * that has an older one for purposes of its own.
 */
const SUPPORTED = {
  '@opentelemetry/api': { oldest: '1.7.0', install: '1' },
  ai: { oldest: '6.0.0', install: '6' },
  bullmq: { oldest: '6.0.0', install: '6' },
  ioredis: { oldest: '5.0.0', install: '6' },
  libsql: { oldest: '0.4.7', install: '0.5' },
  pg: { oldest: '8.11.0', install: '8' },
};

/**
 * A package that only some features need. Load it like this:
 *
 *     try {
 *       return peer.accept(await import('name'));
 *     } catch (error) {
 *       throw peer.explain(error);
 *     }
 *
 * A bundler takes a missing package for optional only where its `import` is directly inside a `try`.
 */
export class OptionalPeer {
  constructor(
    private readonly name: keyof typeof SUPPORTED,
    private readonly neededBy: string,
  ) {}

  /** Checks the version, and gives the default export, or all exports if there is none. */
  accept<T extends object>(imported: T | { default: T }): T {
    this.checkVersion();
    return (imported as { default?: T }).default ?? (imported as T);
  }

  checkVersion(): void {
    const { name, neededBy } = this;
    const { oldest, install } = SUPPORTED[name];
    const found = installedVersion(name);
    if (found !== undefined && found.localeCompare(oldest, 'en', { numeric: true }) < 0) {
      throw new Error(
        `${neededBy} needs version ${oldest} or later of the package "${name}", but ${found} is installed. Upgrade it with: npm install ${name}@${install}`,
      );
    }
  }

  /** The error to throw for one that came from loading the package. */
  explain(cause: unknown): unknown {
    const { name, neededBy } = this;
    const { code, message } = cause as NodeJS.ErrnoException;
    // If the peer is installed but one of its dependencies is not, the original error says so.
    if (!code?.endsWith('MODULE_NOT_FOUND') || !message.split('\n')[0]?.includes(`'${name}'`))
      return cause;
    return new Error(
      `${neededBy} needs the package "${name}". Install it with: npm install ${name}`,
      { cause },
    );
  }
}
