import { hash } from 'node:crypto';
import type { Platform } from '../../core/src/internal.js';
import { nearestName, suggestName } from './spelling.js';
import { createTimerPool } from './timer-pool.js';
import { nextTurn, startTimer, usesNodeTimers } from './timers.js';

export const nodePlatform: Platform = {
  sha256: (text) => hash('sha256', text),
  sha256Bytes: (text) => hash('sha256', text, 'binary'),
  startTimer,
  isRealTime: usesNodeTimers,
  createTimerPool,
  nextTurn,
  nearestName,
  suggestName,
};
