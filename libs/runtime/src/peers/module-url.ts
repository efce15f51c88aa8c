// CommonJS has no `import.meta`, so scripts/build.js writes that build's version of this file.
export const moduleUrl: string | undefined = import.meta.url;
