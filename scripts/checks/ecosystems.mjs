// Runs the tests of real Yarn, pnpm, Poetry, Pipenv, Go, Maven, Gradle and .NET projects in a copy and in a check
// directory, on the real host, and times a second task in a Go module. It installs those tools, and needs Linux,
// Java 17 and Debian's packages. Choose some with `node --test-name-pattern=WORD scripts/checks/ecosystems.mjs`.

import assert from 'node:assert/strict';
import { cpSync, existsSync, mkdtempSync, readFileSync, rmSync } from 'node:fs';
import { delimiter, join } from 'node:path';
import { after, describe, test } from 'node:test';
import { breakAndMendOn, runAsTheUser, tarball, workspace } from '../../__test__/support/ecosystems.mjs';
import { bash, useHost } from '../../__test__/support/host.mjs';
import { makeRepository, writeFiles } from '../../__test__/support/repositories.mjs';
import { stage } from '../build/stage.mjs';
import {
  hostDir,
  installFromCondaForge,
  installHost,
  installPythonTools,
  installSystemPrograms,
  PATH,
  run,
} from '../build/tools.mjs';

const tools = join(hostDir, 'eco');
const json = JSON.stringify;

function fromNpm(folder, spec) {
  const bin = join(tools, folder, 'node_modules', '.bin');
  if (!existsSync(bin)) run('npm', ['install', '--silent', '--prefix', join(tools, folder), spec]);
  return bin;
}

function fromPyPi(folder, specs) {
  const bin = join(tools, folder, 'bin');
  if (existsSync(join(bin, folder))) return bin;
  run('python3', ['-m', 'venv', join(tools, folder)]);
  run(join(bin, 'pip'), ['install', '--quiet', ...specs]);
  return bin;
}

const fromConda = (folder, spec, flags) => installFromCondaForge(spec, join(tools, folder), flags);

installHost();
stage('debug');
installSystemPrograms({ mvn: 'maven' });
if (!existsSync('/usr/share/maven-repo/org/apache/maven/plugins/maven-surefire-plugin')) {
  const plugins = ['libmaven-compiler-plugin-java', 'libmaven-resources-plugin-java', 'libsurefire-java', 'junit4'];
  installSystemPrograms(Object.fromEntries(plugins.map((name) => [name, name])));
}
const { wheels } = installPythonTools();
const python = fromPyPi('poetry', ['poetry', 'pipenv']);
const pnpm11 = [fromNpm('pnpm11', 'pnpm@11'), join(fromConda('node22', 'nodejs=22'), 'bin')].join(delimiter);
const newMaven = join(fromConda('maven', 'maven=3.9', ['--no-deps']), 'bin', 'mvn');
const dotnet = fromConda('dotnet', 'dotnet-sdk=10');
const onPath = [
  fromNpm('yarn', '@yarnpkg/cli-dist@4'),
  join(fromConda('go', 'go-nocgo'), 'bin'),
  join(fromConda('gradle', 'gradle=9', ['--no-deps']), 'bin'),
  join(dotnet, 'lib', 'dotnet'),
];

// The user's home, where the sandbox shows it. Each tool keeps its caches there, as it does by default.
const home = mkdtempSync(join(hostDir, 'user-'));
const host = useHost({
  env: {
    HOME: home,
    PATH: [...onPath, PATH, python].join(delimiter),
    JAVA_TOOL_OPTIONS: `-Duser.home=${home}`,
    YARN_ENABLE_TELEMETRY: '0',
    DOTNET_CLI_TELEMETRY_OPTOUT: '1',
    DOTNET_CLI_WORKLOAD_UPDATE_NOTIFY_DISABLE: '1',
    DOTNET_SYSTEM_GLOBALIZATION_INVARIANT: '1',
    VIRTUALENV_NO_PERIODIC_UPDATE: '1',
    GOFLAGS: '-modcacherw',
    GOPROXY: `file://${home}/go-proxy`,
    GOSUMDB: 'off',
    CGO_ENABLED: '0',
  },
});
after(() => rmSync(home, { recursive: true, force: true }));
const breakAndMend = (project) => breakAndMendOn(host, project);
const packed = `${tarball('runner')}; ${tarball('extra')}`;

const pythonFiles = {
  '.gitignore': '__pycache__/\n',
  'answer/__init__.py': 'ANSWER = 42\ndef verify():\n    assert ANSWER == 6 * 7\n',
};

const javaFiles = {
  '.gitignore': 'target/\nbuild/\n.gradle/\n',
  'src/main/java/Answer.java': 'class Answer { static int get() { return 42; } }',
  'src/test/java/AnswerTest.java':
    'public class AnswerTest { @org.junit.Test public void is() { org.junit.Assert.assertEquals(6 * 7, Answer.get()); } }',
};

function maven(mvn, alsoWorks) {
  const repository = join(home, '.m2', 'repository');
  if (!existsSync(repository)) cpSync('/usr/share/maven-repo', repository, { recursive: true });
  const plugin = (name) => {
    const metadata = `/usr/share/maven-repo/org/apache/maven/plugins/maven-${name}-plugin`;
    return `<plugin><artifactId>maven-${name}-plugin</artifactId><version>$(ls ${metadata} | sort -V | tail -1)</version></plugin>`;
  };
  const pom = `<project><modelVersion>4.0.0</modelVersion><groupId>a</groupId><artifactId>a</artifactId><version>1</version>
    <properties><maven.compiler.source>17</maven.compiler.source><maven.compiler.target>17</maven.compiler.target></properties>
    <dependencies><dependency><groupId>junit</groupId><artifactId>junit</artifactId><version>4.x</version></dependency></dependencies>
    <build><plugins>${['resources', 'compiler', 'surefire'].map(plugin).join('')}</plugins></build></project>`;
  const check = `'${mvn}' --offline --batch-mode test`;
  const install = `echo "${pom}" > pom.xml`;
  const source = 'src/main/java/Answer.java';
  return breakAndMend({ files: javaFiles, install, check, source, alsoWorks: () => [check, ...alsoWorks] });
}

/** Puts a module where the user's `GOPROXY` leads. */
async function publishGoModule(name) {
  const [versions, sources] = [`go-proxy/example.test/${name}/@v`, `example.test/${name}@v1.0.0`];
  writeFiles(home, {
    [`${versions}/v1.0.0.info`]: json({ Version: 'v1.0.0' }),
    [`${versions}/v1.0.0.mod`]: `module example.test/${name}\n`,
    [`${sources}/a.go`]: `package ${name}\nconst Seven = 7\n`,
  });
  const zip = `import zipfile; z = zipfile.ZipFile("${versions}/v1.0.0.zip", "w"); z.write("${sources}/a.go"); z.close()`;
  await runAsTheUser(host, home, `python3 -c '${zip}'`);
}

describe('a task that breaks the code fails its check, and one that mends it passes', { concurrency: 2 }, () => {
  test('Yarn 4', () =>
    breakAndMend({
      files: {
        ...workspace('workspace:*'),
        '.gitignore': '.yarn/*\n.pnp.*\n',
        'package.json': json({ workspaces: ['packages/*'] }),
        'yarn.lock': '',
        // With a peer, Yarn reaches the package by a virtual path.
        'vendor/runner/package.json': json({
          name: 'runner',
          version: '1.0.0',
          bin: { runner: 'run.js' },
          peerDependencies: { lib: '*' },
        }),
        'vendor/runner/run.js': "process.exit(require('lib') === 6 * 7 ? 0 : 1);",
      },
      install: `${packed}; yarn install --no-immutable`,
      check: 'yarn workspace app test',
      source: 'packages/lib/index.js',
      alsoWorks: () => ['yarn workspace app test', 'yarn add extra@file:./vendor/extra-1.0.0.tgz'],
    }));

  test('pnpm 11', () => {
    const pnpm = `PATH='${pnpm11}':"$PATH" pnpm`;
    return breakAndMend({
      files: {
        ...workspace('workspace:*'),
        'package.json': '{}',
        'pnpm-workspace.yaml': "packages: ['packages/*']\nupdateNotifier: false",
      },
      install: `${packed}; ${pnpm} install --offline`,
      check: `${pnpm} --recursive test`,
      source: 'packages/lib/index.js',
      alsoWorks: () => [`${pnpm} --recursive test`, `${pnpm} add -w --offline ./vendor/extra-1.0.0.tgz`],
    });
  });

  test('Poetry', () =>
    breakAndMend({
      files: {
        ...pythonFiles,
        'pyproject.toml': '[project]\nname = "answer"\nversion = "1"\n[project.scripts]\nverify = "answer:verify"\n',
      },
      install: 'poetry install --no-interaction; test ! -e .venv',
      check: 'poetry run verify',
      source: 'answer/__init__.py',
      alsoWorks: () => [
        'poetry run verify',
        'poetry run python -I -c "import answer, os; assert answer.__file__.startswith(os.getcwd())"',
        `poetry run pip install --no-index --find-links '${wheels}' --force-reinstall setuptools`,
      ],
    }));

  test('Pipenv', () => {
    const check = 'pipenv run python -c "import installed, answer; answer.verify()"';
    return breakAndMend({
      files: { ...pythonFiles, Pipfile: '[packages]\n' },
      install: `pipenv run python -c "import site; open(site.getsitepackages()[0] + '/installed.py', 'w')"`,
      check,
      source: 'answer/__init__.py',
      alsoWorks: () => [check],
    });
  });

  test("Debian's Maven", () => maven('mvn', []));
  test('Maven 3.9', () =>
    maven(newMaven, [`'${newMaven}' --offline -X validate | grep 'local repo.*/.git/cache/maven'`]));

  test('Gradle', () => {
    writeFiles(home, { '.gradle/gradle.properties': 'jars=/usr/share/java\n' });
    const check = 'gradle --offline test';
    return breakAndMend({
      files: {
        ...javaFiles,
        'settings.gradle': "rootProject.name = 'a'",
        'build.gradle': `plugins { id 'java' }\ndependencies { testImplementation files(jars + '/junit4.jar', jars + '/hamcrest.jar') }`,
      },
      install: 'true',
      check,
      source: 'src/main/java/Answer.java',
      alsoWorks: () => [check],
    });
  });

  test('dotnet', () =>
    breakAndMend({
      files: {
        '.gitignore': 'bin/\nobj/\n',
        'nuget.config': '<configuration><packageSources><clear /></packageSources></configuration>',
        'a.csproj':
          '<Project Sdk="Microsoft.NET.Sdk"><PropertyGroup><OutputType>Exe</OutputType><TargetFramework>net10.0</TargetFramework><UseAppHost>false</UseAppHost></PropertyGroup></Project>',
        'Program.cs': 'var answer = 42;\nreturn answer == 6 * 7 ? 0 : 1;\n',
      },
      install: 'true',
      check: 'dotnet run',
      source: 'Program.cs',
      alsoWorks: () => ['dotnet run'],
    }));
});

test("Go: a second task takes about as long as the user's own warm run, and can add a module", async (context) => {
  await Promise.all(['had', 'added'].map(publishGoModule));
  const cwd = makeRepository({
    'go.mod': 'module example.test/app\ngo 1.22\n',
    'a.go': 'package app\nimport "net/http"\nvar Client = http.DefaultClient\nconst Answer = 42\n',
    'a_test.go': `package app\nimport ("testing"; "example.test/had")\nfunc TestAnswer(t *testing.T) { if Answer != 6 * had.Seven { t.Fail() } }\n`,
  });
  // Each run follows an edit, so that none is answered from Go's record of results.
  const edit = (number) => `echo 'var Edit${number} = ${number}' >> a.go`;
  const timed = 's=$(date +%s%3N) && go test ./... && echo "took $(( $(date +%s%3N) - s )) ms"';
  const milliseconds = (text) => Number([...text.matchAll(/took (\d+) ms/g)].at(-1)[1]);
  const ofTheUser = async (command) => {
    await runAsTheUser(host, cwd, `${command}; (${timed}) > '${home}/time'`);
    return milliseconds(readFileSync(join(home, 'time'), 'utf8'));
  };
  const ask = (command) => host.ask(bash(command), { cwd, isolate: true, check: timed, checkRounds: 0 });
  const cold = await ofTheUser('go get example.test/had@v1.0.0');
  const first = await ask('sed -i s/42/41/ a.go');
  assert.deepEqual([first.check.before, first.check.verdict], ['passed', 'failed'], json(first.check));

  const times = { user: [], agent: [], check: [] };
  for (const round of [1, 2, 3]) {
    const task = await ask(`${edit(round)}; ${timed}`);
    assert.equal(task.check.verdict, 'passed', task.check.output);
    times.agent.push(milliseconds(json(host.requests.at(-1).body.messages)));
    times.check.push(milliseconds(task.check.output));
    times.user.push(await ofTheUser(`${edit(round + 10)}`));
  }
  const median = (list) => list.toSorted((one, other) => one - other)[1];
  const [agent, check] = [times.agent, times.check].map((list) => (median(list) / median(times.user)).toFixed(2));
  context.diagnostic(`cold ${cold} ms; ${json(times)}; the agent takes ${agent}x, and the check ${check}x`);

  const adding = await ask(
    `GOMODCACHE="$DSH_RPC_CACHE/go" go get example.test/added@v1.0.0 && printf 'package app\\nimport _ "example.test/added"\\n' > b.go`,
  );
  assert.deepEqual([adding.commands[0].exitCode, adding.check.verdict], [0, 'passed'], adding.check.output);
  assert.ok(!existsSync(join(home, 'go/pkg/mod/example.test/added@v1.0.0')));
  assert.ok(agent <= 1.5 && check <= 1.5);
});
