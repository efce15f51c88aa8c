import { readFileSync, writeFileSync } from 'node:fs';
import { brotliCompressSync, brotliDecompressSync, constants } from 'node:zlib';

export const FIXTURES = new URL('../fixtures/release-0.1.0/', import.meta.url);

export const readBytes = (name) =>
  brotliDecompressSync(readFileSync(new URL(`${name}.br`, FIXTURES)));

export const readCases = (name) => JSON.parse(readBytes(`${name}.json`).toString());

const params = { [constants.BROTLI_PARAM_QUALITY]: 9, [constants.BROTLI_PARAM_LGWIN]: 24 };

/** Refuses to replace a file. */
export const writeBytes = (folder, name, bytes) =>
  writeFileSync(`${folder}/${name}.br`, brotliCompressSync(bytes, { params }), { flag: 'wx' });
