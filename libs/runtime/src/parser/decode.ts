import type { Limits } from '../../../core/src/index.js';
import { describeValue, limitMessage } from '../../../core/src/internal.js';
import { SourceText, type SourceProblem } from './source-text.js';

const SAVE_AS_UTF8 = 'Save the file as UTF-8.';

const normalize = (text: string) => text.replace(/^\uFEFF/, '').replaceAll(/\r\n?/g, '\n');

export function checkFileSize(bytes: number, limits: Limits): SourceProblem | undefined {
  if (bytes <= limits.maxFlowBytes) return undefined;
  const message = limitMessage(`The file has ${bytes} bytes`, 'maxFlowBytes', limits);
  return { code: 'limit', message };
}

function encodingOf([first, second]: Uint8Array): string {
  if (first === 0xff && second === 0xfe) return 'UTF-16LE';
  return first === 0xfe && second === 0xff ? 'UTF-16BE' : 'UTF-8';
}

/** The first invalid byte is where the bytes differ after a lossy decoding and encoding. */
function invalidUtf8Error(bytes: Uint8Array, file: string | undefined): Error {
  const lossy = new TextDecoder('utf-8', { ignoreBOM: true });
  const text = lossy.decode(bytes);
  const reencoded = Buffer.from(text);
  const firstDifference = bytes.findIndex((byte, index) => byte !== reencoded[index]);
  const validPrefix = lossy.decode(bytes.subarray(0, firstDifference), { stream: true });
  const byte = bytes[Buffer.byteLength(validPrefix)]?.toString(16).toUpperCase();
  return new SourceText(file, normalize(text)).toException([
    {
      code: 'encoding',
      message: `The file is not UTF-8: it holds the byte 0x${byte}`,
      suggestion: SAVE_AS_UTF8,
      offset: normalize(validPrefix).length,
    },
  ]);
}

function decode(bytes: Uint8Array, file: string | undefined): string {
  const encoding = encodingOf(bytes);
  try {
    return new TextDecoder(encoding, { fatal: true }).decode(bytes);
  } catch {
    if (encoding === 'UTF-8') throw invalidUtf8Error(bytes, file);
    const message = `The file starts as ${encoding} does, but is not valid ${encoding}`;
    throw new SourceText(file, '').toException([
      { code: 'encoding', message, suggestion: SAVE_AS_UTF8 },
    ]);
  }
}

/** Decodes UTF-8 or UTF-16, drops a byte order mark, and turns every line end into `\n`. */
export function readText(
  content: string | Uint8Array,
  file: string | undefined,
  limits: Limits,
): SourceText {
  const exceptionFor = (problem: SourceProblem) => new SourceText(file, '').toException([problem]);
  if (typeof content !== 'string' && !ArrayBuffer.isView(content)) {
    const message = `A flow is parsed from text or bytes, but this is ${describeValue(content)}`;
    throw exceptionFor({ code: 'invalid-value', message });
  }
  const sizeProblem = checkFileSize(Buffer.byteLength(content), limits);
  if (sizeProblem) throw exceptionFor(sizeProblem);

  const text = normalize(typeof content === 'string' ? content : decode(content, file));
  const source = new SourceText(file, text);
  // The YAML library uses some control characters as markers, and would misread them.
  // oxlint-disable-next-line no-control-regex
  const offset = text.search(/[\0-\x08\x0B\x0C\x0E-\x1F]/);
  if (offset < 0) return source;
  const character = `U+${text.charCodeAt(offset).toString(16).toUpperCase().padStart(4, '0')}`;
  const problem =
    text[offset] === '\0'
      ? {
          message: 'The file is not UTF-8 text: it holds a NUL, as UTF-16 without a BOM does',
          suggestion: SAVE_AS_UTF8,
        }
      : {
          message: `The file holds the control character ${character}`,
          suggestion: `Remove it, or write \\u${character.slice(2)} inside double quotes.`,
        };
  throw source.toException([{ code: 'encoding', offset, ...problem }]);
}
