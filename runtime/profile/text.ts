/** A plan as lines, the result first. Each operator reads from the one printed below it. */
import {
  CALLER,
  type ExplainedOperator,
  type ExplainedOutput,
  type ExplainedStage,
} from '../../planner/index.ts';
import type { Profile } from './profile.ts';
import { channelNote, count, ms, rejections, stageTitle } from './wording.ts';

export function asText({ stages, stageGroups, spools, run, before = [] }: Profile): string[] {
  const order = stageGroups.map((group) => `[${group.join(', ')}]`).join(' ');
  return [
    ...stages.toReversed().flatMap(stageLines),
    ...(stageGroups.length > 1 ? [`Stages start in this order: ${order}`] : []),
    ...(run?.adaptations ?? []).map(({ stage, detail }) => `Stage ${stage} adapted. ${detail}.`),
    ...rejections(spools).map(({ verdict, cycle }) => `${verdict} ${cycle}`),
    ...before.flatMap(({ title, profile }) => ['', `${title}:`, ...asText(profile)]),
  ];
}

export function stageLines(stage: ExplainedStage): string[] {
  const { outputs, operators, times } = stage;
  const timing =
    times && `  [busy ${ms(times.busyMs)}, sending ${ms(times.sendMs)}, blocked ${ms(times.blockedMs)}]`;
  return [
    `${stageTitle(stage)}: ${outputs.map(outputText).join(', ')}${timing ?? ''}`,
    ...operators.map(
      (operator) => `  ${operator.isBuild ? '  build: ' : ''}${operator.text}  ${figures(operator)}`,
    ),
  ];
}

function outputText(output: ExplainedOutput): string {
  return `${output.text} → ${output.to === CALLER ? 'result' : `stage ${output.to}`}${channelNote(output)}`;
}

function figures({ estimatedRows, rows, ms: spent = 0 }: ExplainedOperator): string {
  const estimate = `~${count(estimatedRows)}`;
  return rows === undefined ? `[${estimate} rows]` : `[${count(rows)} rows of ${estimate}, ${ms(spent)}]`;
}
