export { FlowTelemetryModule, type FlowTelemetryOptions } from './telemetry.module.js';
