// Finds a package's declarations from its `exports`.
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import ts from 'typescript';

export const COMPILER_OPTIONS = {
  target: 'es2023',
  module: 'nodenext',
  lib: ['es2023'],
  types: ['node'],
  strict: true,
};

export const readManifest = (folder) =>
  JSON.parse(readFileSync(join(folder, 'package.json'), 'utf8'));

/**
 * Each entry point by the name that users import. One that is not code has no `types`. Only those
 * of a saved release have `namespace` and `typeOnly`: see save-release.js.
 */
export function entryPointsOf(folder) {
  const { name, exports } = readManifest(folder);
  return Object.entries(exports).map(([subpath, target]) => ({
    name: name + subpath.slice(1),
    subpath,
    types: target.import && join(folder, target.import.replace(/\.js$/, '.d.ts')),
    namespace: target.namespace,
    typeOnly: target.typeOnly,
  }));
}

export function programOf(entryPoints) {
  const files = entryPoints.flatMap(({ types }) => types ?? []);
  return ts.createProgram(files, ts.convertCompilerOptionsFromJson(COMPILER_OPTIONS, '.').options);
}

/**
 * An entry point's exports by name: its values, its types, and the `declaration` of each type. A
 * class is both a value and a type.
 */
export function exportsOf(program, { types: path, namespace, typeOnly = [] }) {
  const exports = { value: new Map(), type: new Map(), declaration: new Map() };
  if (!path) return exports;
  const file = program.getSourceFile(path);
  if (!file) throw new Error(`${path} is missing. Run "npm run build" first.`);
  const checker = program.getTypeChecker();
  const resolve = (symbol) =>
    symbol.flags & ts.SymbolFlags.Alias ? checker.getAliasedSymbol(symbol) : symbol;
  const whole = checker.getSymbolAtLocation(file);
  const module = namespace ? resolve(checker.tryGetMemberInModuleExports(namespace, whole)) : whole;
  for (const symbol of checker.getTypeOfSymbol(module).getProperties()) {
    if (!typeOnly.includes(symbol.name))
      exports.value.set(symbol.name, checker.getTypeOfSymbol(symbol));
  }
  for (const symbol of checker.getExportsOfModule(module)) {
    const target = resolve(symbol);
    if (target.flags & ts.SymbolFlags.Type) {
      exports.type.set(symbol.name, checker.getDeclaredTypeOfSymbol(target));
      exports.declaration.set(symbol.name, target.declarations[0]);
    }
  }
  return exports;
}

/** False for the files of TypeScript's library and of dependencies. */
export const isOwnFile = (file) => !file.fileName.includes('/node_modules/');
