const call = (name, operation = 'echo') => ({ name, module: 'work', operation });

/** An approval with a race, handlers and a point of no return. Its calls go to `work.echo`. */
export const EXPENSE_FLOW = {
  name: 'expense',
  signals: {
    approve: { type: 'object', required: ['by'], properties: { by: { type: 'string' } } },
    reject: {},
  },
  steps: [
    { name: 'init', set: { approver: 'nobody' } },
    {
      name: 'review',
      when: { value: '${amount}', greaterThan: 500 },
      race: [
        { name: 'approved', waitFor: { signal: 'approve' }, output: { approver: '${by}' } },
        {
          name: 'rejected',
          waitFor: { signal: 'reject' },
          // oxlint-disable-next-line unicorn/no-thenable -- It is no function, so nothing awaits it.
          then: [{ name: 'refuse', fail: { code: 'REJECTED' } }],
        },
        // oxlint-disable-next-line unicorn/no-thenable -- It is no function, so nothing awaits it.
        { name: 'overdue', sleep: '5d', then: [{ name: 'giveUp', exit: true }] },
      ],
    },
    {
      ...call('pay'),
      timeout: '5s',
      commit: true,
      catch: [
        { codes: ['ACCOUNT_CLOSED'], steps: [call('tell')] },
        { kinds: ['system'], park: true },
      ],
      finally: [call('unlock')],
    },
  ],
  finally: [call('archive')],
  output: { approver: '${approver}' },
};
