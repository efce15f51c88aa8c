// npm run schema: writes the JSON Schema for editors from the grammar in libs/core/src/language.
import { writeFileSync } from 'node:fs';
import { fileURLToPath } from 'node:url';
import { format, resolveConfig } from 'prettier';

const generator = '../dist/esm/libs/analysis/src/editor-schema/editor-schema.js';
const { generateEditorSchema } = await import(generator);

const filepath = fileURLToPath(new URL('../schema/flow.schema.json', import.meta.url));
const options = { ...(await resolveConfig(filepath)), filepath };
writeFileSync(filepath, await format(JSON.stringify(generateEditorSchema()), options));
