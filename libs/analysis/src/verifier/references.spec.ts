import { expect, test } from '@jest/globals';
import { compile } from '../../../core/src/internal.js';
import { DefaultModuleResolver, FlowYamlParser } from '../../../runtime/src/index.js';
import { checkReferences } from './references.js';

test('unknown names are found at any depth, with their line and the nearest name', () => {
  const file = 'a.yaml';
  const definition = new FlowYamlParser().parse(
    `name: a
evaluator: paht
steps:
  - name: both
    parallel:
      - { name: one, module: payment, operation: charge }
      - name: two
        module: payments
        operation: charge
        compensate: { module: payments, operation: refnud }
      - { name: three, flow: shipp }`,
    file,
  );
  const flows = [compile(definition)];
  const catalog = new DefaultModuleResolver({ payments: { charge() {}, refund() {} } }).catalog();
  const known = { catalog, flowNames: ['ship'], evaluatorNames: ['path'] };
  expect(checkReferences(flows, known)).toMatchObject([
    { code: 'unknown-evaluator', file, line: 2, suggestion: 'Did you mean "path"?' },
    { code: 'unknown-module', file, line: 6, suggestion: 'Did you mean "payments"?' },
    { code: 'unknown-operation', file, line: 10, suggestion: 'Did you mean "refund"?' },
    { code: 'unknown-flow', file, line: 11, suggestion: 'Did you mean "ship"?' },
  ]);
  expect(checkReferences(flows, {})).toEqual([]);
});
