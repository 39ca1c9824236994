// The read-only page in DSH's settings. DSH loads it as a classic script and lends it React.

/**
 * @typedef {(key: string, values?: Record<string, unknown>) => string} Translate
 *
 * @typedef {object} Status The `Panel` of `src/server/status.rs`.
 * @property {string} version
 * @property {string} protocol
 * @property {string} origin
 * @property {string} path
 * @property {string} tokenSource
 * @property {number} servedForMs
 * @property {number} pid
 * @property {string} node
 * @property {{ allowRemote: boolean }} config
 * @property {{ run: string, prompt: boolean, state: string, ageMs: number }[]} activeRuns
 * @property {Calls} calls
 * @property {Record<string, number>} taskCounts
 * @property {number} tasksWaiting
 * @property {string | null} ledgerProblem
 * @property {{ cli: string, mcpStdio: string, mcpHttp: string }} commands
 * @property {string} patchRow
 *
 * @typedef {object} Calls
 * @property {number} total
 * @property {number} errors
 * @property {Record<string, { count: number, errors: number, lastMs: number }>} byMethod
 * @property {{ method: string, ms: number, ok: boolean, code: number | null, at: string }[]} recent
 *
 * @typedef {{ state: 'connecting' | 'online' | 'offline' | 'signedOut', status?: Status, at?: number }} Reading
 * @typedef {{ t: Translate, status: Status }} PartProps
 */

/** @type {any} */ (window).__ModuleLoader__.load({
  id: '@punchact/dsh-rpc-agent',
  /** @param {(name: string) => any} borrow */
  factory(borrow) {
    const { createElement: h, useEffect, useRef, useState } = borrow('react');

    const NAMESPACE = 'dsh-rpc-bridge';
    const POLL_MS = 2000;
    const PATIENCE_MS = 10_000;

    const en = {
      title: 'RPC bridge',
      summary: 'Lets local programs hand DSH a task and get its answer.',
      connecting: 'Connecting',
      online: 'Online',
      offline: 'Offline',
      signedOut: 'Signed out',
      offlineHelp: 'The bridge does not answer. Check that DSH is running and that the plugin is enabled.',
      signedOutHelp: 'This page is no longer signed in. Open the address that DSH printed when it started.',
      refreshed: 'Refreshed {time}',
      waiting: 'Tasks waiting for your approval or answer: {count}. Open their sessions to respond.',
      ledgerProblem: 'New tasks are refused: {problem}',
      tasks: 'Tasks',
      noTasks: 'No tasks yet',
      'status.queued': 'Queued',
      'status.running': 'Running',
      'status.completed': 'Completed',
      'status.aborted': 'Aborted',
      'status.error': 'Failed',
      'status.blocked': 'Blocked',
      'status.max-tokens': 'Output limit',
      'status.interrupted': 'Interrupted',
      'status.forked': 'Forked',
      'status.unknown': 'Unknown',
      connection: 'Connection',
      url: 'URL',
      protocol: 'Protocol',
      tokenSource: 'Token source',
      'token.config': 'Configuration',
      'token.env': 'Environment',
      'token.file': 'File',
      'token.generated': 'Generated',
      uptime: 'Uptime',
      pid: 'Process id',
      runtime: 'Runtime',
      remote: 'Remote access',
      remoteOn: 'Allowed',
      remoteOff: 'This computer only',
      calls: 'Calls',
      failures: 'Failures',
      activeRuns: 'Active runs',
      noRuns: 'Nobody is waiting for a turn',
      run: 'Run',
      kind: 'Kind',
      ask: 'Ask',
      wait: 'Wait',
      state: 'State',
      age: 'Age',
      recentCalls: 'Recent calls',
      byMethod: 'Calls by method',
      noCalls: 'No calls yet',
      method: 'Method',
      result: 'Result',
      ok: 'OK',
      took: 'Took',
      lastTook: 'Last took',
      time: 'Time',
      connect: 'Connect a client',
      cli: 'Command line',
      cliHelp: 'Checks the connection. Put “--help” in place of “ping” to see every command.',
      mcpStdio: 'MCP',
      mcpStdioHelp: 'For Claude Code. For others, run the command above with “setup codex” or “setup cursor”.',
      mcpHttp: 'MCP over HTTP',
      mcpHttpHelp: 'Needs no Node. Your shell reads the token from its file.',
      mcpHttpOwnTokenHelp: 'Needs no Node. Put in the token that you configured.',
      patchRow: 'Configuration',
      patchRowHelp: 'For the cordis.patch.yml of this profile. A row replaces all settings, and this one omits token.',
      copy: 'Copy',
      copied: 'Copied',
      selected: 'Selected: copy by hand',
      milliseconds: '{0} ms',
      seconds: '{0} s',
      minutes: '{0} min {1} s',
      hours: '{0} h {1} min',
    };

    /** @type {typeof en} */
    const zh = {
      title: 'RPC 桥接',
      summary: '让本机程序把任务交给 DSH 并取回答案。',
      connecting: '连接中',
      online: '在线',
      offline: '离线',
      signedOut: '未登录',
      offlineHelp: '桥接没有响应。请确认 DSH 正在运行，且插件已启用。',
      signedOutHelp: '此页面的登录已失效。请打开 DSH 启动时输出的地址。',
      refreshed: '刷新于 {time}',
      waiting: '有 {count} 个任务在等待你审批或回答，请打开对应的会话处理。',
      ledgerProblem: '新任务会被拒绝：{problem}',
      tasks: '任务',
      noTasks: '暂无任务',
      'status.queued': '排队中',
      'status.running': '运行中',
      'status.completed': '已完成',
      'status.aborted': '已中止',
      'status.error': '失败',
      'status.blocked': '已阻止',
      'status.max-tokens': '达到输出上限',
      'status.interrupted': '已中断',
      'status.forked': '已分叉',
      'status.unknown': '未知',
      connection: '连接',
      url: '地址',
      protocol: '协议',
      tokenSource: '令牌来源',
      'token.config': '配置',
      'token.env': '环境变量',
      'token.file': '文件',
      'token.generated': '自动生成',
      uptime: '运行时长',
      pid: '进程号',
      runtime: '运行时',
      remote: '远程访问',
      remoteOn: '允许',
      remoteOff: '仅限本机',
      calls: '调用次数',
      failures: '失败次数',
      activeRuns: '进行中的调用',
      noRuns: '当前没有调用在等待结果',
      run: '编号',
      kind: '类型',
      ask: '提问',
      wait: '等待',
      state: '状态',
      age: '已用时',
      recentCalls: '最近调用',
      byMethod: '按方法统计',
      noCalls: '暂无调用',
      method: '方法',
      result: '结果',
      ok: '成功',
      took: '耗时',
      lastTook: '最近耗时',
      time: '时间',
      connect: '接入客户端',
      cli: '命令行',
      cliHelp: '用于检查连接。把 ping 换成 --help 可查看全部命令。',
      mcpStdio: 'MCP',
      mcpStdioHelp: '把 DSH 注册到 Claude Code。其他客户端请把上面的 ping 换成 setup codex 或 setup cursor。',
      mcpHttp: 'MCP（HTTP）',
      mcpHttpHelp: '无需 Node。令牌由 shell 从文件中读取。',
      mcpHttpOwnTokenHelp: '无需 Node。请填入你配置的令牌。',
      patchRow: '配置',
      patchRowHelp: '用于当前 profile 的 cordis.patch.yml。它会替换全部设置，其中不含 token。',
      copy: '复制',
      copied: '已复制',
      selected: '已选中，请手动复制',
      milliseconds: '{0} 毫秒',
      seconds: '{0} 秒',
      minutes: '{0} 分 {1} 秒',
      hours: '{0} 小时 {1} 分',
    };

    // Every colour, font and radius is the host's, so its themes apply.
    const STYLE = `
      .dsh-rpc { font: var(--dsw-font-s-14); color: var(--dsw-alias-label-primary); min-width: 0;
        & :is(h2, h3, p, dl, dd, pre) { margin: 0; }
        & h2 { font: var(--dsw-font-base-strong-16); }
        & h3 { font: var(--dsw-font-s-strong-14); }
        & :is(header, section) { display: grid; grid-template-columns: minmax(0, 1fr); gap: 10px; padding: 16px 0; }
        & header { padding-top: 4px; }
        & section { border-top: 0.5px solid var(--dsw-alias-border-l2); }
        & :is(dt, th, .hint) { font: var(--dsw-font-xxs-12); color: var(--dsw-alias-label-tertiary); }
        & .row { display: flex; align-items: center; justify-content: space-between; gap: 16px; }
        & .aside { flex: none; text-align: end; }
        & .light::before { content: ''; display: inline-block; width: 8px; height: 8px; margin-inline-end: 6px;
          border-radius: 50%; background: var(--dsw-alias-state-error-primary); }
        & .light.online::before { background: var(--dsw-alias-state-success-primary); }
        & .light.connecting::before { background: var(--dsw-alias-state-idle-primary); }
        & [role=alert] { font: var(--dsw-font-xs-13); padding: 10px 12px; border-radius: var(--dsw-radius-md);
          background: var(--dsw-alias-state-warn-tertiary); overflow-wrap: anywhere;
          border: 0.5px solid var(--dsw-alias-state-warn-primary); }
        & dl { display: grid; grid-template-columns: repeat(auto-fill, minmax(124px, 1fr)); gap: 10px; }
        & dd { overflow-wrap: anywhere; }
        & .facts > :first-child { grid-column: 1 / -1; }
        & :is(.tiles > *, pre) { padding: 10px 12px; border-radius: var(--dsw-radius-md);
          background: var(--dsw-alias-bg-module-platform); }
        & .tiles dd { font: var(--dsw-font-l-20); }
        & table { width: 100%; table-layout: fixed; border-collapse: collapse; font: var(--dsw-font-xs-13); }
        & :is(th, td) { padding: 3px 0; text-align: end; font-variant-numeric: tabular-nums; }
        & :is(th, td):first-child { width: 44%; text-align: start; overflow-wrap: anywhere; }
        & .failed { color: var(--dsw-alias-state-error-primary); }
        & pre { font: 12px/18px var(--ds-font-family-code); white-space: pre-wrap; overflow-wrap: anywhere; }
        & .snippet { display: grid; gap: 8px; }
        & button { flex: none; font: var(--dsw-font-xxs-12); color: inherit; background: none; cursor: pointer;
          padding: 4px 10px; border: 0.5px solid var(--dsw-alias-border-l4); border-radius: var(--dsw-radius-sm); }
        & button:hover { background: var(--dsw-alias-interactive-bg-hover); }
      }`;

    /** @returns {Promise<Reading>} */
    async function read() {
      const response = await fetch('/dsh-rpc/status', { signal: AbortSignal.timeout(PATIENCE_MS) });
      if (response.status === 401) return { state: 'signedOut' };
      return response.ok ? { state: 'online', status: await response.json(), at: Date.now() } : { state: 'offline' };
    }

    /** @returns {Reading} */
    function useReading() {
      const [reading, setReading] = useState({ state: 'connecting' });
      useEffect(() => {
        let shown = true;
        async function poll() {
          if (!shown) return;
          setReading(await read().catch(() => ({ state: 'offline' })));
          setTimeout(poll, POLL_MS);
        }
        poll();
        return () => {
          shown = false;
        };
      }, []);
      return reading;
    }

    /**
     * @param {Translate} t
     * @param {number} ms
     */
    function duration(t, ms) {
      const seconds = Math.floor(ms / 1000);
      const minutes = Math.floor(seconds / 60);
      if (ms < 1000) return t('milliseconds', { 0: ms });
      if (seconds < 60) return t('seconds', { 0: seconds });
      if (minutes < 60) return t('minutes', { 0: minutes, 1: seconds % 60 });
      return t('hours', { 0: Math.floor(minutes / 60), 1: minutes % 60 });
    }

    /** @param {string | number} time */
    const clock = (time) => new Date(time).toLocaleTimeString([], { hourCycle: 'h23' });
    /** @param {string} text */
    const hint = (text) => h('p', { className: 'hint' }, text);
    /** @param {string} text */
    const warning = (text) => h('p', { role: 'alert' }, text);

    /**
     * A newer host may end a turn with a status that has no translation yet.
     * @param {Translate} t
     * @param {string} status
     */
    const statusName = (t, status) => (`status.${status}` in en ? t(`status.${status}`) : status);

    /**
     * @param {string} title
     * @param {unknown[]} children
     */
    const section = (title, ...children) => h('section', { 'aria-label': title }, h('h3', null, title), ...children);

    /**
     * @param {'facts' | 'tiles'} className
     * @param {[string, string | number][]} entries
     */
    function definitions(className, entries) {
      const pairs = entries.map(([name, value]) => h('div', null, h('dt', null, name), h('dd', null, value)));
      return h('dl', { className }, ...pairs);
    }

    /**
     * @param {string[]} headings
     * @param {unknown[][]} rows
     * @param {string} ifEmpty
     */
    function table(headings, rows, ifEmpty) {
      if (rows.length === 0) return hint(ifEmpty);
      const row = (/** @type {string} */ tag, /** @type {unknown[]} */ cells) =>
        h('tr', null, ...cells.map((cell) => h(tag, null, cell)));
      const body = rows.map((cells) => row('td', cells));
      return h('table', null, h('thead', null, row('th', headings)), h('tbody', null, ...body));
    }

    /** @param {{ t: Translate, title: string, help: string, text: string }} props */
    function Snippet({ t, title, help, text }) {
      const [label, setLabel] = useState('copy');
      const block = useRef(null);
      async function copy() {
        try {
          await navigator.clipboard.writeText(text);
          setLabel('copied');
        } catch {
          // A page on plain HTTP from another computer has no clipboard.
          getSelection()?.selectAllChildren(block.current);
          setLabel('selected');
        }
      }
      const button = h('button', { type: 'button', onClick: copy, onBlur: () => setLabel('copy') }, t(label));
      return h(
        'div',
        { className: 'snippet', role: 'group', 'aria-label': title },
        h('div', { className: 'row' }, h('div', null, h('p', null, title), hint(help)), button),
        h('pre', { ref: block }, text),
      );
    }

    /** @param {{ t: Translate, reading: Reading }} props */
    function Header({ t, reading: { state, status, at } }) {
      return h(
        'header',
        null,
        h(
          'div',
          { className: 'row' },
          h('div', null, h('h2', null, t('title')), hint(t('summary'))),
          h(
            'div',
            { className: 'aside' },
            h('p', { role: 'status', className: `light ${state}` }, t(state)),
            status && at && hint(`v${status.version} · ${t('refreshed', { time: clock(at) })}`),
          ),
        ),
        (state === 'offline' || state === 'signedOut') && warning(t(`${state}Help`)),
        status?.ledgerProblem && warning(t('ledgerProblem', { problem: status.ledgerProblem })),
        status?.tasksWaiting ? warning(t('waiting', { count: status.tasksWaiting })) : null,
      );
    }

    /** @param {PartProps} props */
    function Tasks({ t, status }) {
      /** @type {[string, number][]} */
      const counts = Object.entries(status.taskCounts).map(([name, count]) => [statusName(t, name), count]);
      return section(t('tasks'), counts.length > 0 ? definitions('tiles', counts) : hint(t('noTasks')));
    }

    /** @param {PartProps} props */
    function Connection({ t, status }) {
      const facts = definitions('facts', [
        [t('url'), status.origin + status.path],
        [t('protocol'), status.protocol],
        [t('tokenSource'), t(`token.${status.tokenSource}`)],
        [t('remote'), t(status.config.allowRemote ? 'remoteOn' : 'remoteOff')],
        [t('uptime'), duration(t, status.servedForMs)],
        [t('pid'), status.pid],
        [t('runtime'), `Node ${status.node}`],
        [t('calls'), status.calls.total],
        [t('failures'), status.calls.errors],
      ]);
      return section(t('connection'), facts);
    }

    /** @param {PartProps} props */
    function ActiveRuns({ t, status }) {
      const rows = status.activeRuns.map(({ run, prompt, state, ageMs }) => [
        run,
        t(prompt ? 'ask' : 'wait'),
        statusName(t, state),
        duration(t, ageMs),
      ]);
      return section(t('activeRuns'), table([t('run'), t('kind'), t('state'), t('age')], rows, t('noRuns')));
    }

    /** @param {PartProps} props */
    function RecentCalls({ t, status }) {
      const rows = status.calls.recent.map(({ method, ok, code, ms, at }) => [
        method,
        ok ? t('ok') : h('span', { className: 'failed' }, code),
        duration(t, ms),
        clock(at),
      ]);
      return section(t('recentCalls'), table([t('method'), t('result'), t('took'), t('time')], rows, t('noCalls')));
    }

    /** @param {PartProps} props */
    function CallsByMethod({ t, status }) {
      const methods = Object.entries(status.calls.byMethod);
      const rows = methods.map(([method, { count, errors, lastMs }]) => [method, count, errors, duration(t, lastMs)]);
      return section(t('byMethod'), table([t('method'), t('calls'), t('failures'), t('lastTook')], rows, t('noCalls')));
    }

    /** @param {PartProps} props */
    function Commands({ t, status: { commands, patchRow, tokenSource } }) {
      const snippet = (/** @type {string} */ name, /** @type {string} */ text, help = `${name}Help`) =>
        h(Snippet, { t, title: t(name), help: t(help), text });
      const isInFile = tokenSource === 'file' || tokenSource === 'generated';
      return section(
        t('connect'),
        snippet('cli', commands.cli),
        snippet('mcpStdio', commands.mcpStdio),
        snippet('mcpHttp', commands.mcpHttp, isInFile ? 'mcpHttpHelp' : 'mcpHttpOwnTokenHelp'),
        snippet('patchRow', patchRow),
      );
    }

    /** @param {{ t: Translate }} props */
    function Panel({ t }) {
      const reading = useReading();
      const { status } = reading;
      // The tables come last, so that their growth does not move a button from under the pointer.
      const parts = status ? [Tasks, Connection, Commands, ActiveRuns, RecentCalls, CallsByMethod] : [];
      return h(
        'div',
        { className: 'dsh-rpc' },
        h('style', null, STYLE),
        h(Header, { t, reading }),
        ...parts.map((part) => h(part, { t, status })),
      );
    }

    return {
      inject: ['slots', 'locale'],
      /** @param {any} ctx DSH's client context, which ships no types. */
      apply(ctx) {
        ctx.effect(() => ctx.locale.register(NAMESPACE, { en, zh }));
        const t = ctx.locale.bind(NAMESPACE);
        const page = { name: 'settings.section', id: NAMESPACE, order: 90, label: () => t('title'), locale: NAMESPACE };
        ctx.slots.inject('settings.section', () => ctx.slots.register(page, Panel));
      },
    };
  },
});
