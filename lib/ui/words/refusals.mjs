// The words for each error's code and kind, and for each obstacle to a call on a change.

/** @type {Record<string, [english: string, chinese: string]>} */
const REFUSALS = {
  'error.-32000': ['DSH could not do it', 'DSH 未能完成'],
  'error.-32001': ['Wrong token', '令牌错误'],
  'error.-32002': ['Not allowed', '不允许'],
  'error.-32003': ['Not found', '未找到'],
  'error.-32004': ['Busy', '正忙'],
  'error.-32005': ['Timed out in line', '排队超时'],
  'error.-32006': ['Cut off', '连接已断开'],
  'error.-32600': ['Invalid request', '请求无效'],
  'error.-32601': ['Unknown method', '未知方法'],
  'error.-32602': ['Invalid input', '输入无效'],
  'error.-32603': ['Internal error', '内部错误'],
  'error.-32700': ['Unreadable request', '请求无法解析'],
  'error.check/bad-file': [
    'The repository’s settings for the check cannot be read. Mend that file.',
    '无法读取仓库中的检查设置，请修正该文件。',
  ],
  'error.check/failed': ['The check has not passed.', '检查尚未通过。'],
  'error.check/none': ['This task has no check.', '此任务没有检查命令。'],
  'error.check/not-run': ['The check could not be run.', '无法运行检查。'],
  'error.check/outrun': ['Your files changed during every run of the check.', '每次运行检查时你的文件都在变化。'],
  'error.checkout/busy': [
    'Something that the task started may still be writing to its copy.',
    '任务启动的内容可能仍在写入副本。',
  ],
  'error.checkout/changed': ['The copy has changed since you opened it.', '副本在你打开后又有变化。'],
  'error.checkout/conflict': ['The changes conflict with your own.', '这些改动与你自己的改动冲突。'],
  'error.checkout/discarded': ['The copy has been discarded. Send a new task.', '副本已丢弃，请发送新任务。'],
  'error.checkout/failed': [
    'The work on the copy failed. Put the cause right, and try again.',
    '对副本的操作失败。请排除原因后重试。',
  ],
  'error.checkout/in-use': [
    'A task is still at work in this copy. Wait for it, or cancel it.',
    '仍有任务在此副本中运行。请等它结束，或取消它。',
  ],
  'error.checkout/moved': ['You are on another branch.', '你现在位于另一个分支。'],
  'error.checkout/no-git': [
    'DSH needs a recent git. Install it, then restart DSH.',
    'DSH 需要较新的 git。请安装后重启 DSH。',
  ],
  'error.checkout/no-room': [
    'The disk has no room for a copy. Free some space.',
    '磁盘空间不足，无法创建副本。请释放空间。',
  ],
  'error.checkout/none': ['This task has no private copy.', '此任务没有独立副本。'],
  'error.checkout/not-a-repository': [
    'The task’s git repository is not there. If you have moved it, move it back.',
    '找不到此任务的 git 仓库。如果你移动过它，请移回原处。',
  ],
  'error.checkout/not-applied': ['There is nothing of this task’s to undo.', '此任务没有可撤销的内容。'],
  'error.checkout/not-latest': [
    'A later task has gone on in this copy. Go to that one.',
    '已有后续任务在此副本中继续，请转到该任务。',
  ],
  'error.checkout/unresolved': ['The changes hold conflict markers.', '改动中含有冲突标记。'],
  'error.checkout/unsupported': [
    'The repository is in a state in which this cannot be done.',
    '仓库当前的状态不支持此操作。',
  ],
  'error.client/bad-limit': ['A limit cannot be read.', '有一项上限无法识别。'],
  'error.client/bad-name': [
    'A name may hold only letters, digits, hyphens and underscores.',
    '名称只能包含文字、数字、连字符和下划线。',
  ],
  'error.client/exists': ['A client already has this name.', '已有同名的客户端。'],
  'error.client/limit': ['The client has reached one of its limits.', '该客户端已达到上限。'],
  'error.client/no-directory': ['Name a directory, or tick “Any directory”.', '请填写目录，或勾选“任意目录”。'],
  'error.client/not-found': ['There is no client with this name.', '没有这个名称的客户端。'],
  'error.directory/protected': [
    'No task may write in this directory. Choose a project’s directory.',
    '任务不能写入此目录，请选择项目目录。',
  ],
  'error.host/background': [
    'A background DSH cannot do this. Use DSH’s own window.',
    '后台的 DSH 无法执行此操作，请使用 DSH 自己的窗口。',
  ],
  'error.host/leaving': ['This DSH is closing. Try again in a moment.', '此 DSH 正在退出，请稍后重试。'],
  'error.label/elsewhere': [
    'This project name or key belongs to another repository.',
    '此项目名或幂等键属于另一个仓库。',
  ],
  'error.ledger/unavailable': ['Tasks cannot be stored or read.', '无法保存或读取任务。'],
  'error.project/location-differs': ['This project works in another directory.', '此项目位于另一个目录。'],
  'error.session/active': [
    'The session is at work. Wait for it, or cancel its task.',
    '会话正在运行。请等它结束，或取消其任务。',
  ],
  'error.session/directory-gone': [
    'The session’s directory no longer exists. Restore it, or send a new task.',
    '会话的目录已不存在。请恢复该目录，或发送新任务。',
  ],
  'error.session/not-found': ['The session no longer exists. Send a new task.', '会话已不存在，请发送新任务。'],
  'error.session/writer-held': [
    'Another running DSH has this session open. Use its window.',
    '此会话已在另一个 DSH 中打开，请在它的窗口中操作。',
  ],
  'error.setup/locked': [
    'Claude Code keeps its file locked. Try again, or close it first.',
    'Claude Code 锁定了它的文件。请重试，或先关闭它。',
  ],
  'error.setup/name-taken': [
    'Nothing was changed, because another program has the name “dsh” there.',
    '“dsh”这个名称已被另一个程序占用，因此未做改动。',
  ],
  'error.setup/no-node': [
    'The client needs Node 20.16 or later to reach DSH. Install it, then restart DSH.',
    '客户端需要 Node 20.16 或更高版本才能连接 DSH。请安装后重启 DSH。',
  ],
  'error.setup/unparsed': [
    'Nothing was changed, because this file cannot be read. Mend it first.',
    '此文件无法读取，因此未做改动。请先修复。',
  ],
  'error.setup/unwritable': [
    'This file cannot be written. Check its permissions, and try again.',
    '无法写入此文件。请检查其权限后重试。',
  ],
  'error.stream/too-slow': ['The reader fell too far behind.', '读取方落后太多。'],
  'error.task/ended': ['The task has already ended.', '任务已经结束。'],
  'error.task/key-reused': ['Another request has already used this key.', '此幂等键已被另一个请求使用。'],
  'error.task/not-found': ['There is no such task. It may have been cleared away.', '没有这个任务，它可能已被清理。'],
  'error.task/not-resolvable': ['How this task ended is already known.', '此任务的结果已经确定。'],
  'error.task/other-instance': [
    'Another running DSH has this task. Use its window.',
    '此任务属于另一个正在运行的 DSH，请在它的窗口中操作。',
  ],
  'error.task/pruned': ['The task has been cleared away.', '此任务已被清理。'],
  'error.task/shared-turn': [
    'Someone else has a say in this task’s turn. Use its session.',
    '有其他人介入了此任务的回合，请在会话中操作。',
  ],
  'error.task/too-deep': ['Tasks have delegated to one another too many times.', '任务之间的委派层数过多。'],
  'error.unreachable': [
    'DSH did not answer, so this may or may not have been done.',
    'DSH 没有响应，无法确定此操作是否已完成。',
  ],
  'error.workspace/not-found': ['There is no such workspace.', '没有这个工作区。'],
  nothingChanged: ['Nothing was changed. ', '未作任何更改。'],
  'obstacle.discarded': ['The copy has been discarded. Send a new task.', '副本已丢弃，请发送新任务。'],
  'obstacle.agent-at-work': [
    'A task is still at work in this copy. Wait for it, or cancel it.',
    '仍有任务在此副本中运行。请等它结束，或取消它。',
  ],
  'obstacle.leftover': [
    'Something that the task started may still be writing to its copy.',
    '任务启动的内容可能仍在写入副本。',
  ],
  'obstacle.changed': [
    'The copy has changed since you opened it. Read the new changes first.',
    '副本在你打开后又有变化，请先查看新的改动。',
  ],
  'obstacle.check-failed': ['Its check has failed.', '它的检查未通过。'],
  'obstacle.check-failed-as-before': [
    'Its check has failed, though only by tests that fail without this change too.',
    '它的检查未通过，但失败的测试在没有这份改动时也会失败。',
  ],
  'obstacle.check-not-run': ['Its check has not run on these changes.', '尚未对这些改动运行检查。'],
  'obstacle.protected': ['It has changed protected files: {files}.', '它改动了受保护的文件：{files}。'],
  'obstacle.moved': ['You have changed branch since the task began.', '任务开始后你切换了分支。'],
  'obstacle.inseparable': [
    'A file that is left out stands in the way of {files}. Leave out both, or neither.',
    '被排除的某个文件占用了 {files} 的位置。请同时排除两者，或都不排除。',
  ],
  'obstacle.unresolved': [
    'There are conflict markers in {files}. Rebase has DSH resolve them.',
    '{files} 中留有冲突标记。“变基”可让 DSH 解决冲突。',
  ],
  'obstacle.conflict': [
    'The changes conflict with your own in {files}. Rebase has DSH resolve that.',
    '这些改动与你自己在 {files} 中的改动冲突。“变基”可让 DSH 解决冲突。',
  ],
  'obstacle.fails-when-merged': [
    'The check fails on these changes together with your present files. Rebase, then ask a follow-up to mend that.',
    '这些改动与你当前的文件合并后未通过检查。请先变基，再追加要求让它修复。',
  ],
  'obstacle.fails-without-the-change': [
    'The check fails on the merged result, and on your present files alone too. Mend those first.',
    '合并结果未通过检查，你当前的文件本身也未通过。请先修复你的文件。',
  ],
  'obstacle.old-failures': [
    'The check fails on the merged result, though only by tests that fail on your present files too.',
    '合并结果未通过检查，但失败的测试在你当前的文件上也会失败。',
  ],
  'obstacle.worse-when-merged': [
    'More tests fail on the merged result than on your present files. Rebase, then ask a follow-up to mend that.',
    '合并结果中失败的测试比你当前的文件更多。请先变基，再追加要求让它修复。',
  ],
  'obstacle.outrun': [
    'Your files changed during every run of the check. Stop what writes to them.',
    '每次运行检查时你的文件都在变化，请先停止写入它们的程序。',
  ],
  'obstacle.not-applied': ['There is nothing of this task’s to undo.', '此任务没有可撤销的内容。'],
  'obstacle.applied-with': [
    'It was applied together with a later task, and is undone there.',
    '它是随后续任务一起应用的，请在该任务中撤销。',
  ],
  'obstacle.applied-elsewhere': [
    'It was applied on another branch. Go back to that one to undo it.',
    '它是在另一个分支上应用的。要撤销，请先切回该分支。',
  ],
  'obstacle.edited-since': [
    'It cannot be undone, because you have since edited the same places in {files}.',
    '你之后又编辑了 {files} 中的相同位置，因此无法撤销。',
  ],
  'obstacle.not-latest': [
    'A later task has gone on in this copy. Go to that one.',
    '已有后续任务在此副本中继续，请转到该任务。',
  ],
  'obstacle.later-work': [
    'A later task has unapplied changes in this copy. Apply or discard that one.',
    '后续任务在此副本中还有未应用的改动，请应用或丢弃该任务。',
  ],
};

/** @param {'en' | 'zh'} language */
export const refusalsIn = (language) =>
  Object.fromEntries(Object.entries(REFUSALS).map(([key, [en, zh]]) => [key, language === 'en' ? en : zh]));
