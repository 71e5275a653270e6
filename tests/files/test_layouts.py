"""No row or column is lost or shifted by the way in which a table is laid out."""

import pickle

import pytest

from graphdist.domain import Categorical, Domain, Real
from graphdist.files import TableFileError

LENIENT = Domain([Categorical("shop", ["north"]), Real("sales", 0, 1)], strict=False)
SHOPS = "shop,sales,staff\nnorth,12,3\nsouth,30,4\neast,7.5,9\n"

REFUSED = {
    "header with a gap": ("shop,\nnorth,open\nnorth,shut\neast,late\n", "column 2 has no name"),
    "gap above distinct words": ("shop,\nnorth,open\nsouth,shut\neast,late\n", "column 2 has no"),
    "gap above numbers": ("shop,,\nnorth,1,2\nsouth,3,4\neast,5,6\n", "column 2 has no name"),
    "two gaps": ("shop,,,day\nn,a,b,mon\ns,c,d,tue\ne,f,g,wed\n", "column 2 has no name"),
    "header that stops short": ("shop\nnorth,open\nnorth,shut\neast,late\n", "line 2.*2 fields"),
    "names on two lines": ("shop,,\n,low,high\nnorth,1,2\nsouth,3,4\n", "column 2 has no name"),
    "no header above numbers": ("north,0,1\nsouth,2,3\neast,4,5\n", "header=None"),
    "no header above words": ("north,open\nsouth,shut\neast,open\n", "'open'.*header=None"),
    "no header above dates": ("north,2024-01-05\nsouth,2024-02-06\n", "header=None"),
    "no header and bits": ("0,1\n1,1\n0,0\n", "header=None"),
    "one unit": ("shop,sales\n,EUR\nnorth,12\nsouth,30\n", "line 2 has 'EUR'"),
    "units in brackets": ("shop,sales\n(name),(k$)\nnorth,12\nsouth,30\n", "line 2 has"),
    "questions": ("shop,sales\nWhich shop?,How much?\nnorth,12\nsouth,30\n", "second header"),
    "statistics": ("shop,sales,staff\n,mean,max\nnorth,12,3\nsouth,30,4\n", "second header"),
    "no header above years": ("north,2019,2020\nsouth,2011,2015\neast,1999,2003\n", "header=None"),
    "no header above prices": ("north,1950\nsouth,720\neast,3100\nwest,45\n", "header=None"),
    "total in lower case": (SHOPS + "total,49.5,16\n", "line 5"),
    "total of rounded terms": ("shop,gain\na,-33.3\nb,10.2\nc,3.3\ntotal,-20\n", "line 5"),
    "total with units": ("shop,sales\nnorth,3 kg\nsouth,4 kg\nTotal,7 kg\n", "line 4"),
    "rounded means": (SHOPS + "Average,17,5.3\n", "line 5"),
    "source": (SHOPS + "Source: our tills,,\n", "line 5"),
    "subtotals of groups": ("area,shop,sales\nA,n,1\nA,s,5\n,Subtotal,6\nB,e,4\n", "line 4"),
    "questions above words": ("shop,Q2\nWhich shop?,Why so?\nnorth,near\neast,cheap\n", "line 2"),
    "total of more rows": (SHOPS + "total,812,95\n", "line 5"),
    "total of rates": (SHOPS + "Total,14,5\n", "line 5"),
    "mean in lower case": (SHOPS + "mean,16.5,5.3\n", "line 5"),
    "survey subheadings": ("shop,note\nResponse,Open-Ended Response\nnorth,ok\n", "second header"),
    "bare row labels": ("shop,sales\n1,north,\n2,south,30\n", "line 3.*3 fields"),
    "row labels and a last gap": ("shop,sales\n1,7,\n2,8,\n3,9,5\n", "line 4.*3 fields"),
    "two dittos": ('shop,sales\nnorth,1\n",2\n",3\nsouth,4\n', "line 3.*ditto"),
    "two dittos at the end": ('sales,shop\n1,north\n2,"\n3,"\n4,south\n', "line 3.*ditto"),
    "dittos rows apart": ('shop,sales\nnorth,1\n",2\nsouth,3\n",4\n', "line 3.*ditto"),
    "one ditto": ('shop,sales\nnorth,1\n",2\nsouth,4\n', "line 3.*ditto"),
    "total": (SHOPS + "Total,49.5,16\n", "line 5"),
    "total with a phrase": (SHOPS + "Total sales,49.5,16\n", "line 5"),
    "sum": (SHOPS + "Sum,49.5,\n", "line 5"),
    "mean": (SHOPS + "Average,16.5,5.333\n", "line 5"),
    "sums without a label": (SHOPS + ",49.5,16\n", "line 5 holds the sums"),
    "sums in another language": (SHOPS + "Yhteensä,49.5,16\n", "line 5 holds the sums"),
    "subtotal": (SHOPS + "Subtotal,49.5,16\nwest,1,1\n", "line 5"),
    "total first": (SHOPS.replace("staff\n", "staff\nTotal,49.5,16\n"), "line 2"),
}


@pytest.mark.parametrize(("content", "message"), REFUSED.values(), ids=REFUSED)
def test_a_doubtful_layout_is_refused(read, content, message):
    with pytest.raises(TableFileError, match=message):
        read(content)


@pytest.mark.parametrize("content", [content for content, _ in REFUSED.values()], ids=REFUSED)
def test_a_domain_does_not_let_a_doubtful_layout_through(read, content):
    with pytest.raises(TableFileError):
        read(content, domain=LENIENT)


def test_rows_above_the_names_of_a_domain_are_not_dropped(read):
    with pytest.raises(TableFileError, match="line 1 looks like data"):
        read("west,3\nshop,sales\nnorth,12\n", domain=LENIENT)


def test_stray_quotes_in_a_tsv_file_swallow_no_row(read):
    with pytest.raises(TableFileError, match=r"line 2.*joins it"):
        read('note\tsize\n"about\t1\nplain\t2\n12"\t3\n', "runs.tsv")


@pytest.mark.parametrize("ditto", ['""""', "''", "\N{DITTO MARK}"])
def test_a_ditto_mark_is_no_level(read, ditto):
    with pytest.raises(TableFileError, match=r"line 3.*ditto mark"):
        read(f"shop,sales\nnorth,1\n{ditto},2\n")


@pytest.mark.parametrize(
    ("content", "rows"),
    [
        ("Shops\nshop,state\nnorth,open\nsouth,shut\n", 2),
        ("Our shops,,\nshop,state,town\nnorth,open,Ely\nsouth,shut,Rye\n", 2),
        ("Shops,\n,\nshop,state\nnorth,open\nsouth,shut\n", 2),
        ("shop,gamma\nnorth,scale\nsouth,0.1\neast,0.2\n", 3),
        ("shop,gamma,depth\nnorth,scale,auto\nnorth,0.1,3\neast,0.2,4\n", 3),
        ("shop,Dog\nnorth,Dog\nsouth,\n", 2),
        ("shop,sales\nnorth,1\nall,5\nmean,7\nsum,2\n", 4),
        ("shop,sales\na,1\nb,2\nc,3\nd,6\n", 4),
        ('"","1990","2000"\n"food",22.5,44\n"rent",10,15\n', 2),
        ("0,1\n0.5,0.25\n0.1,0.7\n", 2),
        (",0,1\n0,5,6\n1,7,8\n", 2),
        ("shop,2019,2020\nnorth,1500,2500\nsouth,1100,400\n", 2),
        ("shop,kind,2020\nnorth,a,15\nsouth,b,22\neast,a,31\n", 3),
        ("shop,2020-01-01,2020-02-01\nnorth,1,2\nsouth,2,3\n", 2),
        ("shop,25%,75%\nnorth,1,2\nsouth,2,3\n", 2),
        ("gamma,depth\nscale,unlimited\n0.1,3\n0.01,5\n", 3),
        ("surgery,days\npartial,10\nnone,3\nlocal,6\ntotal,12\n", 4),
        ("n,surgery,age\n1,partial,50\n2,none,61\n3,total,44\n", 3),
        ("grade,sales\nGood,12\nPoor,30\nFair,7\nAverage,21\n", 4),
        ("asked,reply\nWhy so?,Why not?\nWho else?,Nobody\n", 2),
        ("firm,staff\nShell,86\nEni,32\nTotal,20\n", 3),
        ("firm,seat\nShell,London\nEni,Rome\nTotal,Paris\n", 3),
        ("layers,rate,n\nfirst,0.1,9\nlast,0.2,5\nmid,0.3,7\nall,0.2,3\nfirst,0.5,2\n", 5),
        ("name,layers,units\na,1,16\nb,1,16\nc,2,32\nd,4,64\n", 4),
        ('who,note\nann,fine\nbo,ok\ncy,"two\nlines"\ndi ek,\n', 4),
    ],
)
def test_what_only_resembles_a_fault_is_read(read, content, rows):
    assert len(read(content)) == rows


# As R 4 writes data.frame(kg = c(1.5, NA, 3), sex = c("f", NA, "NA")).
FROM_R = {
    "write.csv": '"","kg","sex"\n"1",1.5,"f"\n"2",NA,NA\n"3",3,"NA"\n',
    "write.csv2": '"";"kg";"sex"\n"1";1,5;"f"\n"2";NA;NA\n"3";3;"NA"\n',
    "without row names": '"kg","sex"\n1.5,"f"\nNA,NA\n3,"NA"\n',
    "write.table": '"kg" "sex"\n"1" 1.5 "f"\n"2" NA NA\n"3" 3 "NA"\n',
    "with tabs": '"kg"\t"sex"\n"1"\t1.5\t"f"\n"2"\tNA\tNA\n"3"\t3\t"NA"\n',
    "with empty gaps": '"kg","sex"\n"a",1.5,"f"\n"b",,\n"c",3,"NA"\n',
}


@pytest.mark.parametrize("content", FROM_R.values(), ids=FROM_R)
def test_files_from_r_keep_their_columns_and_gaps(read, content):
    table = read(content, "runs.txt")
    assert list(table) == ["kg", "sex"]
    assert table["kg"].fillna(-1).tolist() == [1.5, -1, 3]
    assert table["sex"].fillna("gap").tolist() == ["f", "gap", "NA"]


@pytest.mark.parametrize(
    ("content", "region"),
    [
        ('"n","region"\n1,"EU"\n2,NA\n', "gap"),
        ("n,region\nNA,EU\n2,NA\n", "gap"),
        ("n,region\n1,EU\n2,NA\n", "NA"),
        ("n,region\n,EU\n2,NA\n", "NA"),
        ('n,region\nNA,EU\n2,"NA"\n', "NA"),
        ('"n","region"\n1,EU\n2,NA\n', "NA"),
    ],
)
def test_the_whole_file_says_whether_na_is_a_word(read, content, region):
    assert read(content)["region"].fillna("gap").tolist() == ["EU", region]
    declared = Domain([Categorical("region", ["EU", "NA"])])
    assert read(content, domain=declared)["region"].tolist() == ["EU", "NA"]


def test_a_file_without_names_has_numbered_columns(read):
    table = read("north,0,1\nsouth,2,3\n", header=None, ignore=1, lines=True)
    assert table.to_dict() == {0: {1: "north", 2: "south"}, 2: {1: 1, 2: 3}}


def test_a_file_without_names_matches_a_domain_by_position(read):
    content = "NORTH,x,0.5\nsouth,y,2\n"
    table = read(content, domain=LENIENT, header=None, ignore=[1])
    assert table.to_dict("list") == {"shop": ["north", "south"], "sales": [0.5, 2]}
    with pytest.raises(TableFileError, match="3 columns without names, but the domain reads 2"):
        read(content, domain=LENIENT, header=None)


@pytest.mark.parametrize("line", [9, 10**30])
def test_a_header_beyond_the_end_is_named(read, line):
    with pytest.raises(TableFileError, match="the header cannot be line"):
        read(SHOPS, header=line)


def test_an_error_carries_its_place_as_data(read):
    with pytest.raises(TableFileError) as caught:
        read("shop,day\nnorth,2024-01-05\n\nsouth,2024-13-45\n")
    error = pickle.loads(pickle.dumps(caught.value))
    assert (error.path.name, error.line, error.column) == ("runs.csv", 4, "day")
    assert error.value == "2024-13-45"
    assert "ignore=['day']" in str(error.fix)
    assert "--" not in str(error)
