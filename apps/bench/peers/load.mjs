// An import resolves from the file that holds it, and the peers are installed beside this one.
export const load = (name) => import(name);
