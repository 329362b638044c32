/** What each kind of statement does. */
import {
  type BoundStatement,
  constant,
  type Parameter,
  type Query,
  required,
  type SpoolDecision,
  SqlError,
  type Statement,
  type Transfer,
  VARCHAR,
} from '../../planner/index.ts';
import type { Schema } from '../catalog/schema.ts';
import { Snapshot } from '../catalog/snapshot.ts';
import { Editor } from '../changes/index.ts';
import { copyTo } from '../copy/index.ts';
import { drawProfile } from '../profile/index.ts';
import { type Profile, profileOfPlan, profileOfRun } from '../profile/profile.ts';
import { asText } from '../profile/text.ts';
import type { Transaction } from '../storage/transaction.ts';
import type { RemoteQuery } from '../trino/execution.ts';
import { ViewStatements } from '../views/statements.ts';
import { ComputedTables, tablesBehind } from './computed-tables.ts';
import { bindStatement } from './prepare.ts';
import type { Remainder, Runner } from './runner.ts';
import { bindAnswering } from './small-answers.ts';

export class Performer {
  bindMs = 0;
  /** Those of a query that was explained and not run. */
  explainedDecisions: readonly SpoolDecision[] | undefined;
  private readonly snapshot: Snapshot;
  private readonly computed: ComputedTables;

  constructor(
    private readonly runner: Runner,
    private readonly sql: string,
    private readonly schema: Schema,
    private readonly transaction: Transaction | undefined,
  ) {
    this.snapshot = new Snapshot(schema, runner, runner.settings.timeZone);
    this.computed = new ComputedTables(runner);
    runner.atEnd(() => this.snapshot.release());
  }

  async perform(statement: Statement, parameters: readonly Parameter[]): Promise<Remainder> {
    const bind = (): BoundStatement => this.bind(statement, parameters);
    return this.carryOut(await bindAnswering(this.runner, this.snapshot, bind, this.computed));
  }

  private bind(statement: Statement, parameters: readonly Parameter[]): BoundStatement {
    const start = performance.now();
    try {
      return bindStatement(statement, this.snapshot, parameters, this.runner.settings, this.runner.ids);
    } finally {
      this.bindMs += performance.now() - start;
    }
  }

  private get views(): ViewStatements {
    return new ViewStatements(this.runner, this.schema, this.transaction);
  }

  private async carryOut(statement: BoundStatement): Promise<Remainder> {
    const isRemote = this.runner.settings.engine === 'trino';
    switch (statement.kind) {
      case 'query':
        if (!isRemote) return { query: await this.computed.resolveLast(statement.query) };
        return { query: statement.query, remote: await this.remote(statement.query) };
      case 'explain': {
        const { analyze, format, query } = statement;
        if (isRemote && (analyze || format !== 'text'))
          throw new SqlError('NOT_SUPPORTED', "With engine 'trino', only a plain EXPLAIN is supported");
        if (isRemote) return { query: this.asRows((await this.remote(query)).sql.split('\n')) };
        const profile = analyze ? await this.analyzed(query) : this.explained(query);
        return {
          query: this.asRows(format === 'text' ? asText(profile) : [await drawProfile(profile, format)]),
        };
      }
      case 'createTable':
      case 'createView':
      case 'write':
      case 'alterTable':
      case 'truncate':
      case 'drop':
        return new Editor(
          this.runner,
          required(this.transaction, 'transaction'),
          this.schema,
          this.computed,
        ).carryOut(statement);
      case 'export':
        return copyTo(this.runner, { ...statement, query: await this.computed.resolveLast(statement.query) });
      case 'transfer':
        return this.transfer(statement);
      case 'createMaterializedView':
        return this.views.create(statement);
      case 'refresh':
        if (statement.isExplained) return { query: this.asRows(await this.views.explain(statement)) };
        return this.views.refresh(statement);
      case 'cancelTask':
        return this.views.cancel(statement);
      // The session has seen to these.
      case 'set':
      case 'begin':
      case 'commit':
      case 'rollback':
      case 'checkpoint':
      case 'nothing':
        return {};
    }
  }

  private async remote(query: Query): Promise<RemoteQuery & { sql: string }> {
    return (await import('../trino/index.ts')).onTrino(this.runner, this.schema.version, query);
  }

  private async transfer(statement: Transfer): Promise<Remainder> {
    const { runner, schema, snapshot } = this;
    if (statement.verb === 'import') {
      const { Importer } = await import('../export/index.ts');
      return new Importer(runner, schema, snapshot, required(this.transaction, 'transaction')).import(
        statement.path,
      );
    }
    const { exportDatabase } = await import('../export/index.ts');
    if (statement.verb === 'export') return exportDatabase(runner, schema.version, statement);
    const { publishing, trinoOf } = await import('../trino/index.ts');
    return exportDatabase(runner, schema.version, statement, publishing(trinoOf(runner), runner.signal()));
  }

  private explained(query: Query): Profile {
    const before = tablesBehind(query.plan).flatMap(({ name, recipe }) => {
      if (recipe?.kind !== 'recursive') return [];
      return [
        { title: `Before that, the first round of ${name}`, profile: this.explained(recipe.start) },
        { title: 'Each later round', profile: this.explained(recipe.step) },
      ];
    });
    const staged = this.runner.plan(query);
    this.explainedDecisions = staged.decisions;
    return { ...profileOfPlan(this.sql, staged), ...(before.length > 0 && { before }) };
  }

  private async analyzed(query: Query): Promise<Profile> {
    const prepared = await this.runner.prepareInSlices(
      await this.computed.resolveLast(query),
      undefined,
      'timed',
    );
    return profileOfRun(this.sql, (await this.runner.complete(prepared, {}, 'timed')).outcome);
  }

  private asRows(lines: readonly string[]): Query {
    const column = this.runner.ids.fresh('plan', VARCHAR);
    const rows = lines.map((line) => [constant(line, VARCHAR)]);
    return {
      plan: { kind: 'values', inputs: [], columns: [column], rows },
      outputs: [{ name: 'plan', column }],
    };
  }
}
