// Module hooks that take `bareflow`, and every other package, from the checkout being recorded.
let root;

export function initialize(href) {
  root = href;
}

export function resolve(specifier, context, next) {
  const ours = context.parentURL?.startsWith(new URL('../..', import.meta.url).href);
  const isPackage = /^[@\w][^:]*$/.test(specifier);
  return next(specifier, ours && isPackage ? { ...context, parentURL: root } : context);
}
