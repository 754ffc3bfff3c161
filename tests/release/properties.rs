//! Seeded property tests of the parsers and of the archive code.

use std::io::Read;
use std::ops::ControlFlow;
use std::path::Path;

use boshpack::internals::{Budget, Compression, EntryNames, TarWriter, read_archive};
use boshpack::internals::{Glob, Version};
use proptest::collection::{btree_map, vec};
use proptest::prelude::*;

use crate::fixture::{Release, entries, names, noise, release, sha256};
use crate::support::seeded;

/// Patterns from a few parts, each with the regular expression that means the same.
fn pattern_and_expression() -> impl Strategy<Value = (String, String)> {
    let parts = [
        ("a", "a"),
        ("b", "b"),
        ("é", "é"),
        ("?", "[^/]"),
        ("*b", "[^/]*b"),
        ("[^a]", "[^a/]"),
        ("[a-b]", "[ab]"),
        ("{a,b/é}", "(?:a|b/é)"),
        ("\\*", "\\*"),
    ];
    let name = vec(prop::sample::select(parts.to_vec()), 1..4)
        .prop_map(|parts| parts.into_iter().unzip::<_, _, String, String>());
    let step = (any::<bool>(), name).prop_map(|(deep, (glob, regex))| {
        if deep { (format!("**/{glob}"), format!("(?:[^/]+/)*{regex}")) } else { (glob, regex) }
    });
    vec(step, 1..3).prop_map(|steps| {
        let (globs, expressions): (Vec<_>, Vec<_>) = steps.into_iter().unzip();
        (globs.join("/"), format!("^{}$", expressions.join("/")))
    })
}

fn version() -> impl Strategy<Value = Version> {
    let segment = "(0|1|2|10|01|dev|rc)(\\.(0|1|2|10|01|dev|rc)){0,2}";
    let text = prop::string::string_regex(&format!("{segment}(-{segment})?(\\+{segment})?")).unwrap();
    text.prop_map(|text| text.parse().unwrap())
}

/// Text, noise and zeros, in runs that end on either side of a block's edge.
fn content() -> impl Strategy<Value = Vec<u8>> {
    let size = prop_oneof![0..2000usize, 1_046_000..1_050_000usize];
    let run = (0..3, size).prop_map(|(kind, size)| match kind {
        0 => noise(size as u64, size),
        1 => noise(size as u64, size).into_iter().map(|byte| b'a' + byte % 4).collect(),
        _ => vec![0; size],
    });
    vec(run, 0..3).prop_map(|runs| runs.concat())
}

fn read_all(tarball: &[u8]) -> Option<Vec<(String, Vec<u8>)>> {
    let mut found = Vec::new();
    let outcome = read_archive(tarball, "test", &Budget::for_size(0), |mut entry| {
        let mut content = Vec::new();
        let whole = entry.read_to_end(&mut content).is_ok();
        found.push(whole.then(|| (entry.path.display().to_string(), content)));
        Ok(ControlFlow::Continue(()))
    });
    outcome.ok().and(found.into_iter().collect())
}

proptest! {
    #![proptest_config(seeded(2000))]

    #[test]
    fn any_pattern_parses_or_is_refused(pattern in r"[ab/*?\[\]{},\\^.é-]{0,14}", path in "[abé./]{0,8}") {
        match Glob::parse(&pattern) {
            Ok(glob) => prop_assert_eq!(glob.matches(&path), Glob::parse(&format!("./x/../{pattern}")).unwrap().matches(&path)),
            Err(why) => prop_assert!(pattern.contains(['[', '{', '\\']) || pattern.contains(".."), "{}", why),
        }
    }

    #[test]
    fn any_version_that_parses_prints_as_written(text in "[0-9a_.+-]{0,8}|[0-9]{18,21}|\\PC{0,4}") {
        if let Ok(version) = text.parse::<Version>() {
            prop_assert_eq!(version.to_string(), text);
        }
    }

    #[test]
    fn versions_are_in_one_order_and_count_upward(a in version(), b in version(), c in version()) {
        prop_assert_eq!(a.rank(&b), b.rank(&a).reverse());
        prop_assert!(!(a.rank(&b).is_le() && b.rank(&c).is_le()) || a.rank(&c).is_le());
        prop_assert!(Version::next_dev(Some(&a), None).rank(&a).is_gt());
        prop_assert!(Version::next_final(Some(&a)).ok().is_none_or(|next| next.rank(&a).is_gt()));
    }
}

proptest! {
    #![proptest_config(seeded(200))]

    #[test]
    fn a_pattern_matches_what_its_regular_expression_does(
        (pattern, expression) in pattern_and_expression(),
        paths in vec("[abé*]{1,3}(/[abé]{1,2}){0,2}", 60),
    ) {
        let (glob, expression) = (Glob::parse(&pattern).unwrap(), fancy_regex::Regex::new(&expression).unwrap());
        for path in paths {
            prop_assert_eq!(glob.matches(&path), expression.is_match(&path).unwrap(), "{}", path);
        }
    }

    #[test]
    fn a_damaged_tarball_is_refused_or_read_unharmed(flips in vec((any::<prop::sample::Index>(), 1..=255u8), 1..4)) {
        let mut writer = TarWriter::new(Vec::new(), Compression::Gzip, EntryNames::Dotted).unwrap();
        writer.bytes(Path::new(&"long/".repeat(30)).join("name").as_path(), false, &noise(1, 700)).unwrap();
        let mut tarball = writer.finish().unwrap();
        let sound = read_all(&tarball).unwrap();
        flips.iter().for_each(|(place, bits)| *place.get_mut(&mut tarball) ^= bits);
        prop_assert!(read_all(&tarball).is_none_or(|read| read == sound));
    }
}

proptest! {
    #![proptest_config(seeded(16))]

    #[test]
    fn what_is_written_is_read_back_by_us_and_by_others(
        files in btree_map("([a-z]{1,60}/){0,3}[A-Z]{1,60}", content(), 0..4),
        compression in prop::sample::select(&[Compression::Gzip, Compression::GzipWrapper, Compression::None][..]),
    ) {
        let mut writer = TarWriter::new(Vec::new(), compression, EntryNames::Dotted).unwrap();
        files.iter().for_each(|(name, content)| writer.bytes(Path::new(name), false, content).unwrap());
        let (tarball, files) = (writer.finish().unwrap(), Vec::from_iter(files));
        prop_assert!(entries(&tarball).into_iter().map(|(name, entry)| (name, entry.content)).eq(files.clone()));
        prop_assert!(read_all(&tarball) == Some(files));
    }
}

#[test]
fn patterns_built_to_be_slow_are_not() {
    let name = "a".repeat(250);
    assert!(!Glob::parse(&format!("{}b", "*a".repeat(100))).unwrap().matches(&name));
    assert!(!Glob::parse(&format!("{}b", "**/a/".repeat(50))).unwrap().matches(&["a"; 150].join("/")));
    assert!(Glob::parse(&"{".repeat(4000)).unwrap_err().contains("deep"));
}

#[test]
fn versions_rank_as_in_bosh() {
    let ascending =
        ["0+dev.1", "0+dev.2", "0+dev.10", "1-alpha", "1-rc.1", "1", "1+dev.1", "1.2", "1.10", "1.01", "2", "v1"];
    let versions = ascending.map(|text| text.parse::<Version>().unwrap());
    assert!(versions.windows(2).all(|pair| pair[0].rank(&pair[1]).is_lt()));
    assert!(versions[5].rank(&"1.0.0".parse().unwrap()).is_eq());
}

proptest! {
    #![proptest_config(seeded(12))]

    #[test]
    fn many_patterns_together_choose_the_same_sources_and_blobs_as_each_alone(
        patterns in prop::collection::vec(r"((a|ab|a\*|\*|\*\*|\{a,b/a\})/){0,2}(a|ab|a\*|a\?|\*|\*\*|\[ab\]|\{ab,b\*\})", 1..12),
    ) {
        let folders = ["a/", "ab/", "a/ab/", "b/a/"];
        let paths = folders.iter().flat_map(|folder| ["aa", "b", "bb"].map(|name| format!("{folder}{name}")));
        let paths: Vec<String> = paths.chain(["aa".to_owned()]).collect();
        let globs: Vec<Glob> = patterns.iter().map(|pattern| Glob::parse(pattern).unwrap()).collect();
        let mut expected: Vec<&str> = paths.iter().map(String::as_str).collect();
        expected.retain(|path| !globs.iter().any(|glob| glob.matches(path)));
        expected.push("packaging");
        expected.sort_unstable();

        for place in ["src", "blobs"] {
            let project = release();
            project.remove("src").package("app", &format!("files: ['**/*']\nexcluded_files: {patterns:?}"));
            for path in &paths {
                project.file(&format!("{place}/{path}"), "");
            }
            if place == "blobs" {
                let records = paths.iter().map(|path| format!("{path}: {{sha: 'sha256:{}'}}\n", sha256("")));
                project.file("config/blobs.yml", records.collect::<String>());
            }
            let packed = project.packed(&project.build(""), "app");
            prop_assert_eq!(names(&packed), expected.clone(), "{}", place);
        }
    }
}
