"""Draws the sidescroller's sprites. `sprites` has the palette."""

SIDESCROLLER = {
    "enemy": """
        ................
        ................
        ................
        ....K......K....
        ...KYK....KYK...
        ....K.KKKK.K....
        ....KKPPPPKK....
        ...KPPPPPPPPK...
        ..KPWWPPPPWWPK..
        ..KPKWPPPPKWPK..
        .KPPPPPPPPPPPPK.
        .KPPKWKWWKWKPPK.
        .KPPPKKKKKKPPPK.
        KpPPPPPPPPPPPPpK
        KppppppppppppppK
        .KKK.KKKKKK.KKK.""",
    "brick": """
        rrrrrrrrrrrrrrrr
        sRRRRRRrsRRRRRRr
        RRRRRRRrRRRRRRRr
        RRRRRRRrRRRRRRRr
        rrrrrrrrrrrrrrrr
        RRRrsRRRRRRrsRRR
        RRRrRRRRRRRrRRRR
        RRRrRRRRRRRrRRRR """
    * 2,
    "question": """
        KKKKKKKKKKKKKKKK
        KCCCCCCCCCCCCCcK
        KCBBBBBBBBBBBBtK
        KCBBBWWWWWWBBBtK
        KCBBWWBBBBWWBBtK
        KCBBWWBBBBWWBBtK
        KCBBBBBBBWWWBBtK
        KCBBBBBBWWWBBBtK
        KCBBBBBWWBBBBBtK
        KCBBBBBWWBBBBBtK
        KCBBBBBBBBBBBBtK
        KCBBBBBWWBBBBBtK
        KCBBBBBWWBBBBBtK
        KCBBBBBBBBBBBBtK
        KctttttttttttttK
        KKKKKKKKKKKKKKKK""",
    "coin": """
        ................
        ................
        ................
        ......KKKK......
        ....KKYYYYKK....
        ....KWYYYYyK....
        ...KWYYyyYYyK...
        ...KWYyYYyYyK...
        ...KYYyYYyYyK...
        ...KYYYyyYYyK...
        ....KYYYYYyK....
        ....KKyyyyKK....
        ......KKKK......""",
    # The left half of a tube, and of its rim. The right half is their mirror image.
    "tube": "..KccCCWWCCCCCCC " * 7 + "..Kccccccccccccc " + "..KccCCWWCCCCCCC " * 8,
    "tube_rim": """
        KKKKKKKKKKKKKKKK
        KmMMWWWMMMMMMMMM
        KmMMWWWMMMMKMMMM
        KmMMWWWMMMMMMMMM
        Kmmmmmmmmmmmmmmm
        KKKKKKKKKKKKKKKK""",
}
