/**
 * Loads an optional CommonJS peer. `load` is `() => import('name')`, which the CommonJS build turns
 * into `require`.
 */
export async function loadPeer<T extends object>(
  name: string,
  neededBy: string,
  load: () => Promise<T>,
): Promise<T> {
  try {
    const loaded = await load();
    return (loaded as { default?: T }).default ?? loaded;
  } catch (cause) {
    const { code, message } = cause as NodeJS.ErrnoException;
    // If the peer is installed but one of its dependencies is not, the original error says so.
    if (!code?.endsWith('MODULE_NOT_FOUND') || !message.split('\n')[0]?.includes(`'${name}'`))
      throw cause;
    throw new Error(
      `${neededBy} needs the package "${name}". Install it with: npm install ${name}`,
      { cause },
    );
  }
}
