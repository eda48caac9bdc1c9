"""The small modules give what the real mrjob's give."""

import importlib

import pytest

EXPRESSIONS = [
    "compat.jobconf_from_dict({'mapred.reduce.tasks': 3}, 'mapreduce.job.reduces')",
    "compat.jobconf_from_env('never.set', 'default')",
    "[compat.translate_jobconf('map.input.file', v) for v in ('0.20', '0.21', '1.0.3', '2.7', '3')]",
    "compat.translate_jobconf_for_all_versions('mapred.job.name')",
    "compat.translate_jobconf_dict({'mapred.reduce.tasks': 1, 'x': 2}, '2.7')",
    "compat.translate_jobconf_dict({'mapred.reduce.tasks': 1, 'x': 2})",
    "[compat.map_version(v, {'1': 'a', '2.10': 'b'}) for v in ('0.9', '2.9', '2.10')]",
    "[compat.uses_yarn(v) for v in ('0.20', '0.23', '1.2', '2.0')]",
    "conf.combine_dicts({'a': 1, 'b': 1}, None, {'b': 2}), conf.combine_lists(['a'], None, 'bc')",
    "util.cmd_line(['a b', 1]), util.shlex_split('a \"b c\"'), list(util.unique('abac'))",
    "[util.file_ext(name) for name in ('a.tar.gz', '.emacs', '.mrjob.conf', 'a')]",
    "list(util.to_lines([b'a\\nb', b'c', b'', b'd\\n\\n', b'e']))",
    "util.safeeval('[range(2), set([1]), None]')",
    "py2.PY2, py2.string_types, py2.integer_types, py2.to_unicode(b'\\xe9'), py2.xrange(2)",
    "step.MRStep(mapper=len, combiner_cmd=['a', 'b c'], jobconf={'a': 1}).description()",
    "step.MRStep(reducer_pre_filter='x').description()",
    "step.MRStep(reducer=len).description(1), step.MRStep(mapper=len)['reducer']",
    "step.MRStep(mapper=len, mapper_cmd='cat')",
    "step.MRStep()",
    "list(job.MRJob([]).parse_output([b'1\\t[2]\\n\"a\"', b'\\tnull\\n']))",
    "[*type('', (job.MRJob,), {'OUTPUT_PROTOCOL': protocol.RawProtocol})([]).parse_output([b'a\\n'])]",
    "job.MRJob([]).increment_counter('a', 'b', 1.5)",
]


def evaluate(expression, package):
    names = "compat", "conf", "job", "protocol", "py2", "step", "util"
    try:
        return eval(expression, {name: importlib.import_module(f"{package}.{name}") for name in names})
    except (TypeError, ValueError) as error:
        return repr(error)


@pytest.mark.filterwarnings("ignore::DeprecationWarning")
@pytest.mark.parametrize("expression", EXPRESSIONS)
def test_same_value(expression):
    assert evaluate(expression, "mapred.frontends.mrjob.api") == evaluate(expression, "mrjob")
