import type { Limits } from '../../../core/src/index.js';
import { readText } from './decode.js';
import type { SourceText } from './source-text.js';
import { parseYaml } from './syntax.js';
import { toData, type YamlData } from './to-data.js';

/**
 * Reads the content of a YAML file as plain data. It throws a `FlowDefinitionException` when there
 * is no data to give, as after a syntax error.
 */
export function readYaml(
  content: string | Uint8Array,
  file: string | undefined,
  limits: Limits,
): YamlData & { readonly source: SourceText } {
  const source = readText(content, file, limits);
  return { source, ...toData(parseYaml(source, limits), source, limits) };
}
