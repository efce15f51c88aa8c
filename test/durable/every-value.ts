export class Money {
  constructor(readonly cents: bigint) {}
}

export const valueTypes = [
  { name: 'money', type: Money, toData: ({ cents }) => cents, fromData: (data) => new Money(data) },
];

/** A value for each tag of the stored format but `marker`, which cannot enter a context. */
export const everyValue = () => ({
  nothing: [undefined, null],
  numbers: [NaN, Infinity, -Infinity, -0, 0.1, -(2n ** 70n)],
  text: ['nul\0', '\ud800', '顧客', 'gcm:x:y'],
  date: new Date(1e12),
  set: new Set([1, 'a']),
  map: new Map([[{ key: 1n }, new Date(0)]]),
  bytes: [
    Buffer.from([0, 255]),
    new Uint8Array([1]).buffer,
    new DataView(new Uint8Array([2]).buffer),
    new Float64Array([1.5]),
  ],
  money: new Money(250n),
  lookalike: { $: 'bigint', v: '1' },
});
