import { Inject, Injectable, Scope } from '@nestjs/common';
import { REQUEST } from '@nestjs/core';
import { BusinessException, Operation, StepModule, SystemException } from '../../src/index.js';
import { flow } from './support.js';

/** Handlers write to it, so that a step's answer shows whether it has the same instance. */
@Injectable({ scope: Scope.REQUEST })
export class Session {
  note = 'fresh';
  constructor(@Inject(REQUEST) public request) {}
}

@StepModule('pay')
export class Pay {
  @Operation() go({ code, text }) {
    if (code === 'DOWN') throw new SystemException('db password wrong', { code });
    if (code === 'NONE') throw new BusinessException('Refused');
    if (code === 'LONG') throw new BusinessException(text, { code, details: { text } });
    if (code) throw new BusinessException(`Refused ${text}`, { code, details: { owed: 5n } });
    return { value: 'paid' };
  }
}

export const OPTIONS = {
  statusByCode: { DECLINED: 403 },
  flows: [
    flow('who', 'who.is'),
    {
      name: 'pay',
      sensitive: ['card'],
      output: { s0: '${s0}' },
      steps: [
        {
          name: 's0',
          module: 'pay',
          operation: 'go',
          input: { code: '${code}', text: '${card}' },
          output: { s0: '${value}' },
        },
      ],
    },
    {
      name: 'long',
      steps: [
        {
          name: 's0',
          module: 'pay',
          operation: 'go',
          input: { code: 'LONG', text: '☃'.repeat(9000) },
        },
      ],
    },
  ],
};

export const CARD = '4242424242424242';
