export default () => globalThis.releaseSharedResources();
