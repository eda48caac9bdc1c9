"""`mapred python`."""

import os
import runpy
import sys
from pathlib import Path

import click

from dfs.errors import RackwiseError
from mapred.frontends.mrjob.refusals import check_driver, parse_script
from mapred.frontends.mrjob.scripts import run_script, supply_mrjob
from mapred.task.failures import describe_exception
from mapred.task.loader import WrongUsage


@click.command(context_settings={"allow_interspersed_args": False})
@click.option("-m", "is_module", is_flag=True, help="SCRIPT is the name of a module.")
@click.argument("script")
@click.argument("arguments", nargs=-1, type=click.UNPROCESSED)
def python(script: str, arguments: tuple[str, ...], is_module: bool) -> None:
    """Stand in for `python` in front of an mrjob job or driver script.

    The script imports Rackwise's own mrjob, and its jobs run on the cluster, or on a temporary one.

    \b
    Examples:
      mapred python word_count.py books/ > counts.txt
      mapred python word_count.py -r hadoop hdfs:///books --output-dir hdfs:///counts
    """
    if not is_module:
        check_driver(parse_script(Path(script).read_bytes(), script), script)
    supply_mrjob()
    sys.path.insert(0, os.getcwd() if is_module else str(Path(script).resolve().parent))
    try:
        if is_module:
            sys.argv = [script, *arguments]
            runpy.run_module(script, run_name="__main__", alter_sys=True)
        else:
            run_script(Path(script), arguments)
    except WrongUsage as error:
        raise click.UsageError(str(error)) from None
    except RackwiseError, BrokenPipeError:
        raise
    except Exception as error:
        click.echo(describe_exception(error), err=True)
        sys.exit(1)
