import { readFileSync } from 'node:fs';
import { expect, it } from '@jest/globals';
import { installedVersion } from './installed-version.js';
import { OptionalPeer } from './optional-peer.js';

const readJson = (path) => JSON.parse(readFileSync(path, 'utf8'));

it('accepts any version of an optional peer at install', () => {
  const { peerDependencies, peerDependenciesMeta } = readJson('package.json');
  const limited = Object.keys(peerDependenciesMeta).filter(
    (name) => peerDependencies[name] !== '*',
  );
  expect(limited).toEqual([]);
});

it('reads the version of a package that does not export its manifest', () => {
  expect(installedVersion('libsql')).toBe(readJson('node_modules/libsql/package.json').version);
  expect(installedVersion('absent-peer')).toBeUndefined();
});

it('gives the install command for a missing peer, and only for that', async () => {
  const cause = await import('absent-peer').catch((error) => error);
  expect(new OptionalPeer('absent-peer', 'thing()').explain(cause).message).toBe(
    'thing() needs the package "absent-peer". Install it with: npm install absent-peer',
  );
  expect(new OptionalPeer('pg', 'thing()').explain(cause)).toBe(cause);
});
