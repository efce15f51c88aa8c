export { modelMetric, type ModelMetricOptions } from './model-metric.js';
