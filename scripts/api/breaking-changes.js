import ts from 'typescript';
import { entryPointsOf, exportsOf, isOwnFile, programOf } from './declarations.js';
import { compareTypeParameters, OUTPUT, TypeComparer } from './type-comparer.js';

/** One line for each thing that the package in `currentFolder` has lost or narrowed. */
export function findBreakingChanges(releasedFolder, currentFolder) {
  const released = entryPointsOf(releasedFolder);
  const current = entryPointsOf(currentFolder);
  const program = programOf([...released, ...current]);
  assertCompiles(program);
  const checker = program.getTypeChecker();

  const entryPoints = released.map((entryPoint) => {
    const { name } = entryPoint;
    const successor = current.find((each) => each.name === name);
    const after = successor && exportsOf(program, successor);
    return { name, before: exportsOf(program, entryPoint), after, problems: [] };
  });
  const exported = entryPoints.flatMap(({ before }) => [...before.type.values()]);
  const comparer = new TypeComparer(checker, new Set(exported));

  // Values go first, since they show whether users pass each exported type or only receive it.
  for (const meaning of ['value', 'type']) {
    for (const { before, after, problems } of entryPoints.filter((each) => each.after)) {
      for (const [path, was] of before[meaning]) {
        const now = after[meaning].get(path);
        if (!now) {
          problems.push({ path, cause: { message: `is no longer exported as a ${meaning}` } });
          continue;
        }
        const found =
          meaning === 'value'
            ? comparer.compare(was, now, OUTPUT)
            : [
                ...compareTypeParameters(before.declaration.get(path), after.declaration.get(path)),
                ...comparer.directionsOf(was).flatMap((each) => comparer.compare(was, now, each)),
              ];
        problems.push(...found.map((each) => ({ ...each, path: path + each.path })));
      }
    }
  }
  return entryPoints.flatMap(describe);
}

/** A name that does not resolve would count as `any`, and hide every change behind it. */
function assertCompiles(program) {
  const files = program.getSourceFiles().filter(isOwnFile);
  const errors = files.flatMap((file) => program.getSemanticDiagnostics(file));
  if (errors.length === 0) return;
  const text = ts.formatDiagnostics(errors, ts.createCompilerHost({}));
  throw new Error(`The declarations do not compile:\n${text}`);
}

/** Many exports may lead to one cause, which is then told once, by the shortest path. */
function describe({ name, after, problems }) {
  if (!after) return [`${name}: the entry point is gone`];
  const depthOf = ({ path }) => path.split(/[.([<]/).length;
  const lines = new Map();
  for (const { path, cause } of problems.toSorted((a, b) => depthOf(a) - depthOf(b))) {
    if (!lines.has(cause)) lines.set(cause, `${name}: ${path} ${cause.message}`);
  }
  return [...new Set(lines.values())];
}
