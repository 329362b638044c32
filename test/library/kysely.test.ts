import { Kysely, Migrator, sql } from 'kysely';
import { afterEach, beforeEach, expect, test } from 'vitest';
import { open } from '../../runtime/index.ts';
import { BobbinDialect } from '../../runtime/kysely.ts';

let db;

const pets = {
  up: (db) =>
    db.schema
      .createTable('pets')
      .addColumn('id', 'integer', (column) => column.primaryKey())
      .addColumn('name', 'varchar(50)', (column) => column.notNull().defaultTo("O'Malley"))
      .addColumn('weight', 'numeric(4, 1)')
      .execute(),
  down: (db) => db.schema.dropTable('pets').execute(),
};
const migrator = (migrations) => new Migrator({ db, provider: { getMigrations: async () => migrations } });
const ids = async () =>
  (await db.selectFrom('pets').select('id').orderBy('id').execute()).map(({ id }) => id);

beforeEach(async () => {
  db = new Kysely({ dialect: new BobbinDialect({ database: () => open(undefined, { threads: 1 }) }) });
  expect(await migrator({ pets }).migrateToLatest()).toMatchObject({ results: [{ status: 'Success' }] });
  await db
    .insertInto('pets')
    .values([{ id: 1, name: "'; DROP TABLE pets", weight: 4.5 }, { id: 2 }])
    .execute();
});
afterEach(() => db.destroy());

test('builds queries and changes, whose values stay values', async () => {
  const upsert = db
    .insertInto('pets')
    .values({ id: 2, weight: 3 })
    .onConflict((conflict) => conflict.column('id').doUpdateSet({ weight: (e) => e.ref('excluded.weight') }));
  expect(await upsert.returningAll().execute()).toEqual([{ id: 2, name: "O'Malley", weight: '3.0' }]);
  const heaviest = db
    .with('known', (db) => db.selectFrom('pets').selectAll().where('id', 'in', [1, 2]))
    .selectFrom('known')
    .select(({ fn }) => ['name', fn.countAll().over().as('of')])
    .orderBy('weight', 'desc')
    .limit(1);
  expect(await heaviest.execute()).toEqual([{ name: "'; DROP TABLE pets", of: 2 }]);
  expect(await db.updateTable('pets').set({ weight: null }).executeTakeFirst()).toMatchObject({
    numUpdatedRows: 2n,
  });
  expect(await db.deleteFrom('pets').where('id', '>', 1).executeTakeFirst()).toEqual({ numDeletedRows: 1n });
});

test('a transaction is apart from other statements, and a conflict is what is thrown', async () => {
  const competing = db
    .transaction()
    .setIsolationLevel('repeatable read')
    .execute(async (tx) => {
      await tx.deleteFrom('pets').execute();
      expect(await ids()).toEqual([1, 2]);
      await db.deleteFrom('pets').where('id', '=', 1).execute();
    });
  await expect(competing).rejects.toMatchObject({ code: 'CONFLICT' });
  await db.transaction().execute((tx) => tx.insertInto('pets').values({ id: 3 }).execute());
  expect(await ids()).toEqual([2, 3]);
});

test('a stream may be left early', async () => {
  let seen = 0;
  for await (const _ of db.selectFrom(sql`range(1000000000000)`.as('r')).selectAll().stream(7))
    if (++seen === 20) break;
  expect(seen).toBe(20);
});

test('a failed migration changes nothing, and one can be undone', async () => {
  const tidy = {
    up: (db) =>
      db
        .deleteFrom('pets')
        .execute()
        .then(() => sql`SELECT nope`.execute(db)),
  };
  expect((await migrator({ pets, tidy }).migrateToLatest()).error).toMatchObject({
    code: 'QUERY_VALIDATION',
  });
  expect(await ids()).toEqual([1, 2]);
  const [table, ...others] = await db.introspection.getTables();
  expect([table.name, table.isView, others]).toEqual(['pets', false, []]);
  expect(table.columns[1]).toMatchObject({
    name: 'name',
    dataType: 'VARCHAR',
    isNullable: false,
    hasDefaultValue: true,
  });
  await migrator({ pets }).migrateDown();
  expect(await db.introspection.getTables()).toEqual([]);
});
