import { expect, it } from '@jest/globals';
import { onEveryBackend, scene, step, until } from './scene.js';
onEveryBackend((backend) => {
  it('smoke', async () => {
    const { open, clock, calls } = scene(
      { schedules: [{ name: 'a', cron: '* * * * *', overlap: 'queue' }], steps: [step('one')] },
      { backend: await backend() },
    );
    const a = await open();
    const b = await open();
    await a.host.schedules.set('main', { name: 'b', cron: '* * * * *' });
    await clock.advance(20000);
    await until(() => calls.length === 2 || a.errors.length + b.errors.length > 0);
    expect([...a.errors, ...b.errors]).toEqual([]);
    await a.host.schedules.pause('main', 'a');
    await a.host.schedules.trigger('main', 'a');
    await until(() => calls.length === 3);
    expect(await a.host.schedules.remove('main', 'b')).toBe(true);
    expect((await a.host.schedules.list()).schedules).toMatchObject([{ name: 'a', paused: true }]);
  });
});
