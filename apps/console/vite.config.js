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
      output: { comments: { legal: true } },
      // Libraries mark files with "use client", which means nothing without a React server.
      onwarn(warning, warn) {
        if (warning.code !== 'MODULE_LEVEL_DIRECTIVE') warn(warning);
      },
    },
  },
};
