import { hash } from 'node:crypto';
import type { Platform } from '../../core/src/internal.js';
import { nearestName, suggestName } from './spelling.js';
import { nextTurn, startTimer } from './timers.js';

export const nodePlatform: Platform = {
  sha256: (text) => hash('sha256', text),
  startTimer,
  nextTurn,
  nearestName,
  suggestName,
};
