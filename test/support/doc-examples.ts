import { readFileSync } from 'node:fs';
import { parse } from 'yaml';
import { BusinessException, SystemException } from '../../libs/core/src/index.js';

function blocksIn(file) {
  const page = readFileSync(new URL(`../../docs/${file}`, import.meta.url), 'utf8');
  return [...page.matchAll(/^```(\w+)\n(.*?)^```$/gms)];
}

/** The whole flows on a page of the docs, each with the run that is shown under it. */
export const examplesIn = (file) =>
  blocksIn(file).flatMap(([, language, yaml], index, blocks) => {
    const name = language === 'yaml' && parse(yaml).name;
    return name ? { name, yaml, shown: blocks[index + 1][2] } : [];
  });

/** The module that the examples call, made from its source in the docs. */
export function shopOn(clock) {
  const source = blocksIn('control-flow.md').find(([, language]) => language === 'js')[2];
  // oxlint-disable-next-line no-implied-eval -- the page's own module is what is under test
  const makeShop = new Function(
    'sleep',
    'BusinessException',
    'SystemException',
    `${source}; return shop;`,
  );
  return makeShop(
    (millis, signal) => clock.sleep(millis, signal),
    BusinessException,
    SystemException,
  );
}
