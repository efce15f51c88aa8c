export default {
  // The page does not know the path that an app serves it at.
  base: './',
  build: {
    // The Content-Security-Policy allows no `data:` addresses.
    assetsInlineLimit: 0,
    modulePreload: false,
    license: { fileName: 'assets/licenses.txt' },
    reportCompressedSize: false,
    rolldownOptions: {
      // Of the core, keep only the modules that the compiler needs.
      treeshake: { moduleSideEffects: [{ test: /[\\/]libs[\\/]core[\\/]/, sideEffects: false }] },
      output: { comments: { legal: true } },
      // Libraries mark files with "use client", which means nothing without a React server.
      onwarn(warning, warn) {
        if (warning.code !== 'MODULE_LEVEL_DIRECTIVE') warn(warning);
      },
    },
  },
};
