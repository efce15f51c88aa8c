import { figureRow, ratioRow, type Case, type Entrant } from '../harness/case.js';

export const verifier: Case = {
  name: 'verifier',
  entrants: (site) => [{ name: 'ours', kind: 'verifier', settings: { flows: site.size(500, 5) } }],
  rows: (series) => [
    ratioRow({
      title: 'Checking 500 flows of 20 steps',
      unit: 'ms',
      ours: series('ours', 'checkMillis'),
      against: 'parsing them',
      theirs: series('ours', 'parseMillis'),
    }),
  ],
};

export const http: Case = {
  name: 'http',
  async entrants(site) {
    const millis = site.size(200, 10);
    const entrant = async (name: string, stored: number, attempts: number): Promise<Entrant> => ({
      name,
      kind: 'http',
      settings: { stored, attempts, millis, connectionString: await site.database() },
    });
    return [
      await entrant('large', site.size(100_000, 200), site.size(10_000, 100)),
      await entrant('small', 100, 10),
    ];
  },
  rows(series) {
    const listRow = (title: string, figure: string) =>
      ratioRow({
        title,
        unit: 'ms',
        ours: series('large', figure),
        against: '100 runs',
        theirs: series('small', figure),
      });
    return [
      listRow('HTTP list of 100,000 runs', 'listMillis'),
      listRow('The same, filtered to one run', 'filteredMillis'),
      figureRow({
        title: 'HTTP run page, 10,000 attempts',
        unit: 'ms',
        ours: series('large', 'runMillis'),
      }),
    ];
  },
};
