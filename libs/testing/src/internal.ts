// For the command line, which replays runs and should not load the durable test harness.
export { replay } from './replay/replay.js';
