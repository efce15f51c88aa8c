import { rmSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { Extractor } from '@microsoft/api-extractor';
import { entryPointsOf, exportsOf, programOf, readManifest } from './declarations.js';
import { extractorConfig, messageCallback } from './extractor-config.js';

const namespaceOf = (subpath) => `entry${subpath.slice(1).replaceAll(/\W/g, '_')}`;

/** API Extractor turns `export type { SomeClass }` into a plain export, so these are listed apart. */
function typeOnlyClassesOf(program, entryPoint) {
  const { type, value } = exportsOf(program, entryPoint);
  return [...type.keys()].filter((name) => type.get(name).isClass() && !value.has(name));
}

/**
 * Writes to `target` the declarations that the entry points of the built package reach. They go in
 * one file, with a namespace for each entry point, so that a type that several share stays one type.
 */
export function saveRelease(root, target) {
  const { name, version, exports } = readManifest(root);
  const lines = [];
  const entryPoints = entryPointsOf(root).filter(({ types }) => types);
  const program = programOf(entryPoints);
  for (const entryPoint of entryPoints) {
    const { subpath } = entryPoint;
    const namespace = namespaceOf(subpath);
    lines.push(`import * as ${namespace} from '${exports[subpath].import}';`);
    lines.push(`export { ${namespace} };`);
    exports[subpath] = {
      import: './index.js',
      namespace,
      typeOnly: typeOnlyClassesOf(program, entryPoint),
    };
  }

  // API Extractor follows imports only from a file inside the package.
  const entry = join(root, 'all-entry-points.d.ts');
  writeFileSync(entry, lines.join('\n'));
  try {
    const dtsRollup = { enabled: true, untrimmedFilePath: join(target, 'index.d.ts') };
    const config = extractorConfig(root, entry, { dtsRollup });
    const { succeeded } = Extractor.invoke(config, { messageCallback });
    if (!succeeded) throw new Error(`The declarations of ${root} could not be rolled up.`);
  } finally {
    rmSync(entry);
  }
  const manifest = { name, version, private: true, type: 'module', exports };
  writeFileSync(join(target, 'package.json'), `${JSON.stringify(manifest, null, 2)}\n`);
}
