// What the other parts of this package use. No entry point exports this file.
export { languageModelAdapter } from './model-metric.js';
