import base from '../../jest.config.js';

export default {
  ...base,
  rootDir: '../..',
  roots: ['<rootDir>/test/packaging'],
  testPathIgnorePatterns: [],
  testTimeout: 600_000,
  verbose: true,
};
