// From the compiled file, in apps/bench/dist/apps/bench/src/peers.
const LOADER = new URL('../../../../../peers/load.mjs', import.meta.url);

/** The caller states the part of the API that it uses, so types check without the peers. */
export async function loadPeer<Api>(name: string): Promise<Api> {
  const { load } = await import(LOADER.href);
  const loaded = await load(name);
  return loaded.default ?? loaded;
}
